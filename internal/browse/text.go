package browse

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/human"
	"github.com/rowtide/rowtide/internal/jackson"
)

func appendString(dst, text []byte) []byte {
	if jackson.PlainPrefix(text) == len(text) {
		return append(append(append(dst, '"'), text...), '"')
	}
	return change.AppendJSONString(dst, text)
}

// appendOpaque spells data of which nothing is known.
func appendOpaque(dst, data []byte) []byte {
	switch {
	case data == nil:
		return append(dst, "null"...)
	case isText(data):
		return appendString(dst, data)
	default:
		return append(base64.StdEncoding.AppendEncode(append(dst, `{"__base64":"`...), data), `"}`...)
	}
}

// appendCompact appends nothing unless the document is JSON.
func appendCompact(dst, document []byte) (grown []byte, valid bool) {
	buffer := bytes.NewBuffer(dst)
	err := json.Compact(buffer, document)
	return buffer.Bytes(), err == nil
}

// appendHarmless copies compact JSON, and escapes what a terminal might obey although JSON allows it. All of that is within strings.
func appendHarmless(dst, document []byte) []byte {
	const del = 0x7f
	copied := 0
	for at := 0; at < len(document); {
		if document[at] < del {
			at++
			continue
		}
		character, size := utf8.DecodeRune(document[at:])
		if character == utf8.RuneError || human.Acts(character) {
			dst, copied = fmt.Appendf(append(dst, document[copied:at]...), `\u%04x`, character), at+size
		}
		at += size
	}
	return append(dst, document[copied:]...)
}

// An object or an array that is cut keeps rowStrings times the length of a string, and a whole key or value keeps four such rows.
const rowStrings, partStrings = 32, 4 * 32

// appendCut copies compact JSON, but for the ends of long strings, objects and arrays. A string that is cut says how long it was,
// with a checksum by which a change in its end can be seen.
func appendCut(dst, document []byte, longest int) (grown []byte, cut bool) {
	// limits holds the length of dst at which each open object or array is full.
	limits := []int{len(dst) + partStrings*longest}
	for at := 0; at < len(document); at++ {
		if document[at] == ',' && len(dst) > limits[len(limits)-1] {
			at, cut = at+lengthOfRest(document[at:]), true
		}
		switch document[at] {
		case '"':
			end, kept := measureString(document[at:], longest)
			whole := document[at : at+end]
			if dst, at = append(dst, whole[:kept]...), at+end; kept < end {
				dst, cut = fmt.Appendf(dst, "… (%d bytes, checksum %08x)", end-1, crc32.ChecksumIEEE(whole)), true
			}
		case '{', '[':
			limit := limits[len(limits)-1]
			if at > 0 {
				limit = min(limit, len(dst)+rowStrings*longest)
			}
			limits = append(limits, limit)
		case '}', ']':
			limits = limits[:len(limits)-1]
		}
		dst = append(dst, document[at])
	}
	return dst, cut
}

// measureString returns the index of the quote that ends a string, and how much to keep so as to split no character or escape.
func measureString(document []byte, longest int) (end, kept int) {
	for end = 1; ; {
		if end <= longest+1 && utf8.RuneStart(document[end]) {
			kept = end
		}
		switch {
		case document[end] == '"':
			return end, kept
		case document[end] != '\\':
			end++
		case document[end+1] == 'u':
			end += len(`\u0000`)
		default:
			end += len(`\n`)
		}
	}
}

// lengthOfRest returns the index of the bracket that closes the object or array which the text is within.
func lengthOfRest(document []byte) int {
	for depth, at := 0, 0; ; at++ {
		switch document[at] {
		case '"':
			end, _ := measureString(document[at:], 0)
			at += end
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return at
			}
		}
	}
}
