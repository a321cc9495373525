package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	deepestNesting    = 100
	longestExpression = 1 << 16
	// longestTranslation bounds the work that a list can ask for, since \p{L} alone spells out to 10 KB.
	longestTranslation = 1 << 24

	// lineEnd is Java's "$": the end, or just before a final line break.
	lineEnd = `(?=(?:\r\n|(?<!\r)\n|[\r\u0085\u2028\u2029])?\z)`
)

var (
	errTooDeep = errors.New("it is nested too deeply")
	errTooLong = errors.New("it, or its list, is too long")

	lineBreaks = spans("\n\n\r\r\u0085\u0085\u2028\u2029")
	anchors    = map[string]string{"^": `(?:\A)`, `\A`: `(?:\A)`, `\z`: `(?:\z)`, "$": lineEnd, `\Z`: lineEnd}

	anchor       = regexp.MustCompile(`^(?:[$^]|\\[AzZ])`)
	wordBoundary = regexp.MustCompile(`^\\[bB]`)
	repetition   = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?`)
	reference    = regexp.MustCompile(`^\\(?:[1-9]\d*|k<[A-Za-z][A-Za-z0-9]*>)`)
	groupKind    = regexp.MustCompile(`^\?(?:[=!>]|<[=!]|<[A-Za-z][A-Za-z0-9]*>)`)
	groupFlags   = regexp.MustCompile(`^\?([is]*)(?:-([is]*))?([:)])`)
	// escapeOrQuote finds every escape, so that the Q of \\Q is not mistaken for the start of a quotation.
	escapeOrQuote = regexp.MustCompile(`(?s)\\Q(.*?)(?:\\E|\z)|\\.`)
)

// flags are those of Java's inline flags that are supported.
type flags struct{ ignoreCase, dotAll bool }

// translator rewrites a Java expression. It spells out every character class and every case of a letter, which is
// where the dialects differ, and passes on the structure, where they agree.
type translator struct {
	rest  string
	flags flags
	out   strings.Builder
}

func translate(source string, initial flags) (string, error) {
	if len(source) > longestExpression {
		return "", errTooLong
	}
	t := translator{rest: escapeOrQuote.ReplaceAllStringFunc(source, unquote), flags: initial}
	if err := t.sequence(0); err != nil {
		return "", err
	}
	if t.rest != "" {
		return "", errors.New("a ) closes nothing")
	}
	return t.out.String(), nil
}

// unquote turns \Q...\E into one escape a character, and leaves any other escape as it is.
func unquote(escape string) string {
	if !strings.HasPrefix(escape, `\Q`) {
		return escape
	}
	var escaped strings.Builder
	for _, character := range escapeOrQuote.FindStringSubmatch(escape)[1] {
		fmt.Fprintf(&escaped, `\x{%x}`, character)
	}
	return escaped.String()
}

// sequence translates up to a ")" or the end.
func (t *translator) sequence(depth int) error {
	if depth > deepestNesting {
		return errTooDeep
	}
	for t.rest != "" && !t.at(")") {
		if t.skip("|") {
			t.out.WriteString("|")
			continue
		}
		before := t.out.Len()
		if err := t.atom(depth); err != nil {
			return err
		}
		if t.out.Len() > longestTranslation {
			return errTooLong
		}
		if t.out.Len() == before {
			continue // Flags alone, which cannot be repeated.
		}
		if match := t.take(repetition); match != nil {
			t.out.WriteString(match[0])
		}
	}
	return nil
}

func (t *translator) atom(depth int) error {
	if t.skip("(") {
		return t.group(depth + 1)
	}
	if match := t.take(anchor); match != nil {
		t.out.WriteString(anchors[match[0]])
		return nil
	}
	if match := t.take(wordBoundary); match != nil {
		t.out.WriteString("(?:" + match[0] + ")")
		return nil
	}
	if match := t.take(reference); match != nil {
		if t.flags.ignoreCase {
			match[0] = "(?i)" + match[0]
		}
		t.out.WriteString("(?:" + match[0] + ")")
		return nil
	}
	set, err := t.oneOf(depth)
	if err != nil {
		return err
	}
	t.out.WriteString(set.String())
	return nil
}

// oneOf reads an atom that matches a single character.
func (t *translator) oneOf(depth int) (runeSet, error) {
	switch {
	case t.at("{"):
		return nil, errors.New(`a { starts no repetition (in a list, write {1,3} as {1\,3})`)
	case t.at("*"), t.at("+"), t.at("?"):
		return nil, fmt.Errorf("%c has nothing to repeat (.* matches any text)", t.next())
	case t.skip("["):
		return t.class(depth + 1)
	case t.skip("."):
		if t.flags.dotAll {
			return runeSet{}.complement(), nil
		}
		return lineBreaks.complement(), nil
	}
	if set, found, err := t.predefinedClass(); found {
		return set, err
	}
	character, err := t.character()
	return t.folded(runeSet{{character, character}}), err
}

// group translates what follows a "(". Flags that are set inside a group end with it.
func (t *translator) group(depth int) error {
	outer := t.flags
	opening := "("
	if match := t.take(groupFlags); match != nil {
		t.setFlags(match[1], true)
		t.setFlags(match[2], false)
		if match[3] == ")" {
			return nil
		}
		opening = "(?:"
	} else if match := t.take(groupKind); match != nil {
		opening += match[0]
	} else if t.at("?") {
		return errors.New("a (? starts a group or flag that is not supported; the flags are i and s")
	}
	t.out.WriteString(opening)
	if err := t.sequence(depth); err != nil {
		return err
	}
	if !t.skip(")") {
		return errors.New(`a ( is not closed (in a list, write a comma inside it as \,)`)
	}
	t.out.WriteString(")")
	t.flags = outer
	return nil
}

func (t *translator) setFlags(letters string, on bool) {
	if strings.Contains(letters, "i") {
		t.flags.ignoreCase = on
	}
	if strings.Contains(letters, "s") {
		t.flags.dotAll = on
	}
}

func (t *translator) at(prefix string) bool { return strings.HasPrefix(t.rest, prefix) }

func (t *translator) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

// take consumes a token if it comes next, and returns it with its groups.
func (t *translator) take(token *regexp.Regexp) []string {
	match := token.FindStringSubmatch(t.rest)
	if match != nil {
		t.rest = t.rest[len(match[0]):]
	}
	return match
}

func (t *translator) next() rune {
	character, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return character
}
