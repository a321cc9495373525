// Package javadate writes and reads instants as Java's SimpleDateFormat does in UTC and American English.
//
// That includes its calendar, which is the Julian one before 15 October 1582, and its leniency: the 32nd of January
// is the 1st of February, and whatever follows a date is ignored.
package javadate

import (
	"errors"
	"fmt"
	"strings"
)

// Pattern is a parsed pattern. It may be shared between goroutines.
type Pattern []element

// element is a run of one letter, or else literal text.
type element struct {
	letter  byte
	count   int
	literal string
}

const letters = "GyYMLwWDdFEuaHkKhmsSzZX"

// Compile parses a pattern.
func Compile(source string) (Pattern, error) {
	var pattern Pattern
	quoted := false
	for source != "" {
		first, length := source[0], 1
		switch {
		case strings.HasPrefix(source, "''"):
			pattern, length = append(pattern, element{literal: "'"}), 2
		case first == '\'':
			quoted = !quoted
		case quoted || !isLetter(first):
			pattern = append(pattern, element{literal: source[:1]})
		case strings.IndexByte(letters, first) < 0:
			return nil, fmt.Errorf("the letter %c has no meaning; put text in single quotes", first)
		case strings.HasPrefix(source, "XXXX"):
			return nil, errors.New("a zone has at most three of the letter X")
		default:
			length = len(source) - len(strings.TrimLeft(source, source[:1]))
			pattern = append(pattern, element{letter: first, count: length})
		}
		source = source[length:]
	}
	if quoted {
		return nil, errors.New("a quote is not closed")
	}
	return pattern, nil
}

func isLetter(character byte) bool {
	return 'a' <= character && character <= 'z' || 'A' <= character && character <= 'Z'
}

func (e element) isNumber() bool {
	if e.letter == 'M' || e.letter == 'L' {
		return e.count <= 2
	}
	return e.letter != 0 && strings.IndexByte("GEazZX", e.letter) < 0
}
