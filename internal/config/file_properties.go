package config

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/magiconair/properties"
)

const blanks = " \t\f"

// parseProperties reads Java's .properties form. As in Java the last of a name's values counts; conflicts describes
// those that differ.
func parseProperties(data []byte) (values Values, conflicts []string, err error) {
	text, err := decode(data)
	if err != nil {
		return nil, nil, err
	}
	values = Values{}
	lastLine := map[string]int{}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	// The library would hide a repeated name, so it is given one entry at a time.
	for number, line := range logicalLines(string(text)) {
		entry, err := loader.LoadBytes([]byte(joinSurrogates(line) + "\n"))
		if err != nil {
			return nil, nil, fmt.Errorf(`line %d is not NAME=VALUE, or has a broken \u escape `+
				`(write a backslash as \\)`, number)
		}
		for name, value := range entry.Map() {
			if earlier, found := values[name]; found && earlier != value {
				conflicts = append(conflicts,
					fmt.Sprintf("lines %d and %d give %s different values", lastLine[name], number, shown(name)))
			}
			values[name], lastLine[name] = value, number
		}
	}
	return values, conflicts, nil
}

// logicalLines yields each entry, with its continuation lines joined on, and the number of its first line.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var entry strings.Builder
		var first int
		// The added line ends an entry whose last line asks to be continued.
		lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) + "\n"
		for i, line := range strings.Split(lines, "\n") {
			line = strings.TrimLeft(line, blanks)
			if entry.Len() == 0 {
				if line == "" || line[0] == '#' || line[0] == '!' {
					continue
				}
				first = i + 1
			}
			if endsInEscape(line) {
				entry.WriteString(line[:len(line)-1])
				continue
			}
			entry.WriteString(line)
			if !yield(first, trimUnescapedBlanks(entry.String())) {
				return
			}
			entry.Reset()
		}
	}
}

// surrogatePair also matches an escaped backslash, so that it cannot start in the middle of one.
var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// joinSurrogates spells out the characters that Java escapes in two halves, which the library would not join.
func joinSurrogates(line string) string {
	return surrogatePair.ReplaceAllStringFunc(line, func(escape string) string {
		var high, low rune
		if _, err := fmt.Sscanf(escape, `\u%x\u%x`, &high, &low); err != nil {
			return escape
		}
		return string(utf16.DecodeRune(high, low))
	})
}

func trimUnescapedBlanks(line string) string {
	trimmed := strings.TrimRight(line, blanks)
	if endsInEscape(trimmed) {
		return line[:len(trimmed)+1]
	}
	return trimmed
}

func endsInEscape(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }
