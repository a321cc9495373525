// Package human writes for people: text that cannot act on their terminal, aligned tables, and round amounts.
package human

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// Line spells out whatever would act on a terminal or reorder what it shows, line breaks included.
func Line(text string) string { return escaped(text, "") }

// Text is Line for text whose line breaks and tabs are meant. JSON keeps its value, since the escapes are JSON's.
func Text(text string) string { return escaped(text, "\n\t") }

func escaped(text, kept string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for len(text) > 0 {
		character, size := utf8.DecodeRuneInString(text)
		switch {
		case character == utf8.RuneError && size == 1:
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case !Acts(character) || strings.ContainsRune(kept, character):
			safe.WriteString(text[:size])
		case strings.ContainsRune("\n\r\t", character):
			safe.WriteString(strings.Trim(strconv.QuoteRune(character), "'"))
		default:
			fmt.Fprintf(&safe, `\u%04x`, character)
		}
		text = text[size:]
	}
	return safe.String()
}

// Acts reports whether a character may act on a terminal, or reorder what it shows.
func Acts(character rune) bool {
	return unicode.IsControl(character) ||
		character >= utf8.RuneSelf && unicode.In(character, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Writer passes all that is written through Text. Each write must hold whole characters.
func Writer(output io.Writer) io.Writer { return safeWriter{output} }

type safeWriter struct{ output io.Writer }

func (w safeWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.output, Text(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Clip cuts a line to so many of a terminal's columns, and marks the cut.
func Clip(line string, width int) string { return displaywidth.TruncateString(line, width, "…") }
