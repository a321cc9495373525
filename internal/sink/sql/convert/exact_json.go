package convert

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
)

// jsonSorter spells a document for a column that keeps only its meaning: with no spaces, with members in order and
// none twice, and with one spelling for each string and number.
type jsonSorter struct {
	number Exact
	// members is a stack, with those of each object that is open.
	members []member
	sorted  []byte
}

// member locates one in the output. Its name ends at colon.
type member struct{ start, colon, end int }

func (s *jsonSorter) append(dst, text []byte) []byte {
	if !json.Valid(text) {
		return append(dst, text...)
	}
	dst, _ = s.value(dst, text)
	return dst
}

// value takes the value that starts some valid JSON, and whatever separates it from the next.
func (s *jsonSorter) value(dst, text []byte) (grown, rest []byte) {
	switch text = skipSeparators(text); text[0] {
	case '{':
		dst, text = s.object(dst, skipSeparators(text[1:]))
	case '[':
		dst, text = append(dst, '['), skipSeparators(text[1:])
		for separator := ""; text[0] != ']'; separator = "," {
			dst, text = s.value(append(dst, separator...), text)
		}
		dst, text = append(dst, ']'), text[1:]
	case '"':
		dst, text = exactString(dst, text)
	default:
		end := bytes.IndexAny(text, ",]} \t\r\n")
		if end < 0 {
			end = len(text)
		}
		if text[0] >= 'a' {
			dst = append(dst, text[:end]...)
		} else {
			dst = s.number(dst, text[:end])
		}
		text = text[end:]
	}
	return dst, skipSeparators(text)
}

func skipSeparators(text []byte) []byte { return bytes.TrimLeft(text, ",: \t\r\n") }

func (s *jsonSorter) object(dst, text []byte) (grown, rest []byte) {
	start, outer := len(dst), len(s.members)
	for text[0] != '}' {
		next := member{start: len(dst)}
		dst, text = s.value(dst, text)
		next.colon = len(dst)
		dst, text = s.value(append(dst, ':'), text)
		next.end = len(dst)
		s.members = append(s.members, next)
	}
	members := s.members[outer:]
	byName := func(a, b member) int { return bytes.Compare(dst[a.start:a.colon], dst[b.start:b.colon]) }
	slices.SortStableFunc(members, byName)
	s.sorted, s.members = s.sorted[:0], s.members[:outer]
	for i, each := range members {
		if i+1 == len(members) || byName(each, members[i+1]) != 0 { // The last of a name counts.
			s.sorted = append(append(s.sorted, ','), dst[each.start:each.end]...)
		}
	}
	return append(append(append(dst[:start], '{'), s.sorted[min(1, len(s.sorted)):]...), '}'), text[1:]
}

func exactString(dst, text []byte) (grown, rest []byte) {
	end, plain := 1, true
	for ; text[end] != '"'; end++ {
		plain = plain && text[end] != '\\'
		if text[end] == '\\' {
			end++
		}
	}
	if plain {
		return append(dst, text[:end+1]...), text[end+1:]
	}
	var meaning string
	_ = json.Unmarshal(text[:end+1], &meaning) // It is valid.
	return change.AppendJSONString(dst, []byte(meaning)), text[end+1:]
}

// postgresNumber spells a number as a numeric, which keeps its digits after the point but has no exponent.
func postgresNumber(dst, text []byte) []byte {
	const mostExponent = 1 << 17 // PostgreSQL refuses more.
	if mark := bytes.IndexAny(text, "eE"); mark >= 0 {
		exponent, err := strconv.Atoi(string(text[mark+1:]))
		if err != nil || max(exponent, -exponent) > mostExponent {
			return append(dst, text...)
		}
		_, fraction, _ := bytes.Cut(text[:mark], []byte("."))
		if number, valid := new(big.Rat).SetString(string(text)); valid {
			text = []byte(number.FloatString(max(len(fraction)-exponent, 0)))
		}
	}
	if len(bytes.Trim(text, "-0.")) == 0 {
		text = bytes.TrimPrefix(text, []byte("-"))
	}
	return append(dst, text...)
}

// mySQLNumber spells a number as the 64-bit integer or the double that MySQL makes of it.
func mySQLNumber(dst, text []byte) []byte {
	if !bytes.ContainsAny(text, ".eE") {
		if integer, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return strconv.AppendInt(dst, integer, 10)
		}
		if _, err := strconv.ParseUint(string(text), 10, 64); err == nil {
			return append(dst, text...)
		}
	}
	number, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return append(dst, text...)
	}
	grown := strconv.AppendFloat(dst, number, 'g', -1, 64)
	if !bytes.ContainsAny(grown[len(dst):], ".e") {
		return append(grown, ".0"...)
	}
	return grown
}
