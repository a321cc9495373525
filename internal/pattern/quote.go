package pattern

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Quote returns an expression that matches a name, and that comes whole through a list's commas and trimming.
func Quote(name string) string {
	var quoted strings.Builder
	for _, letter := range regexp.QuoteMeta(name) {
		if letter == ',' || unicode.IsSpace(letter) || unicode.IsControl(letter) {
			fmt.Fprintf(&quoted, `\u%04X`, letter)
		} else {
			quoted.WriteRune(letter)
		}
	}
	return quoted.String()
}
