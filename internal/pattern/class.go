package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	// shorthands are the classes \d, \w and so on. In Java the first three hold ASCII alone.
	shorthands = map[rune]runeSet{
		'd': spans("09"),
		'w': spans("09AZ__az"),
		's': spans("\t\r  "),
		'h': spans("\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000"),
		'v': spans("\n\r\u0085\u0085\u2028\u2029"),
	}
	posixClasses = map[string]runeSet{
		"Lower": spans("az"), "Upper": spans("AZ"), "Alpha": spans("AZaz"), "Digit": spans("09"),
		"Alnum": spans("09AZaz"), "XDigit": spans("09AFaf"), "Punct": spans("!/:@[`{~"), "Graph": spans("!~"),
		"Print": spans(" ~"), "Blank": spans("\t\t  "), "Space": spans("\t\r  "), "ASCII": spans("\x00\x7f"),
		"Cntrl": spans("\x00\x1f\x7f\x7f"),
	}
	controls = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'a': '\a', 'e': '\x1b'}

	namedClass  = regexp.MustCompile(`^\\([pP])(?:\{([^}]*)\}|([A-Z]))`)
	shorthand   = regexp.MustCompile(`^\\([dwshvDWSHV])`)
	hexadecimal = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4}))`)
	octal       = regexp.MustCompile(`^0([0-3][0-7]{2}|[0-7]{1,2})`)
)

// class reads what follows a "[", through its "]".
func (t *translator) class(depth int) (runeSet, error) {
	if depth > deepestNesting {
		return nil, errTooDeep
	}
	negated := t.skip("^")
	set := runeSet{}.complement()
	for first := true; first || t.skip("&&"); first = false {
		operand, err := t.classOperand(depth, first)
		if err != nil {
			return nil, err
		}
		set = set.intersection(operand)
	}
	if !t.skip("]") {
		return nil, errors.New(`a [ is not closed (in a list, write a comma inside it as \,)`)
	}
	if negated {
		return set.complement(), nil
	}
	return set, nil
}

// classOperand reads members up to a "&&" or a "]". A "]" that comes first in its class stands for itself.
func (t *translator) classOperand(depth int, first bool) (runeSet, error) {
	if t.at("&&") || !first && (t.at("]") || t.at("&")) {
		return nil, errors.New("&& needs a class on each side")
	}
	var set runeSet
	for ; t.rest != "" && !t.at("&&") && (first || !t.at("]")); first = false {
		member, err := t.classMember(depth)
		if err != nil {
			return nil, err
		}
		set = set.union(member)
	}
	return set, nil
}

func (t *translator) classMember(depth int) (runeSet, error) {
	if t.skip("[") {
		return t.class(depth + 1)
	}
	if set, found, err := t.predefinedClass(); found {
		return set, err
	}
	first, err := t.character()
	if err != nil {
		return nil, err
	}
	last := first
	if t.rest != "-" && !t.at("-]") && !t.at("-[") && t.skip("-") {
		if last, err = t.character(); err != nil {
			return nil, err
		}
		if last < first {
			return nil, fmt.Errorf("the range %c-%c runs backwards", first, last)
		}
	}
	return t.folded(runeSet{{first, last}}), nil
}

// predefinedClass reads a class such as \d or \p{Alpha}, if one comes next.
func (t *translator) predefinedClass() (set runeSet, found bool, err error) {
	var letter rune
	if match := t.take(shorthand); match != nil {
		letter = rune(match[1][0])
		set = shorthands[unicode.ToLower(letter)]
	} else if match := t.take(namedClass); match != nil {
		letter = rune(match[1][0])
		set, err = t.classNamed(match[2] + match[3])
	} else {
		return nil, false, nil
	}
	if unicode.IsUpper(letter) {
		set = set.complement()
	}
	return set, true, err
}

func (t *translator) classNamed(name string) (runeSet, error) {
	if set, found := posixClasses[name]; found {
		return t.folded(set), nil
	}
	bare, prefixed := strings.CutPrefix(name, "Is")
	if t.flags.ignoreCase && (bare == "Lu" || bare == "Ll" || bare == "Lt") {
		bare = "LC"
	}
	if table, found := unicode.Categories[bare]; found {
		return tableSet(table), nil
	}
	if table, found := unicode.Scripts[bare]; found && prefixed {
		return tableSet(table), nil
	}
	return nil, fmt.Errorf(`\p{%s} is not supported`, name)
}

// character reads one character, plain or escaped. The input is not at its end.
func (t *translator) character() (rune, error) {
	if !t.skip(`\`) {
		return t.next(), nil
	}
	if t.rest == "" {
		return 0, errors.New("it ends in a backslash")
	}
	if match := t.take(hexadecimal); match != nil {
		return codePoint(match[1]+match[2]+match[3], 16)
	}
	if match := t.take(octal); match != nil {
		return codePoint(match[1], 8)
	}
	escaped := t.next()
	if control, found := controls[escaped]; found {
		return control, nil
	}
	if escaped < utf8.RuneSelf && (unicode.IsLetter(escaped) || unicode.IsDigit(escaped)) {
		return 0, fmt.Errorf(`\%c is not supported here`, escaped)
	}
	return escaped, nil
}

func codePoint(digits string, base int) (rune, error) {
	number, err := strconv.ParseInt(digits, base, 32)
	if err != nil || number > unicode.MaxRune || utf16.IsSurrogate(rune(number)) {
		return 0, fmt.Errorf("%s is not the number of a character", digits)
	}
	return rune(number), nil
}

func (t *translator) folded(set runeSet) runeSet {
	if t.flags.ignoreCase {
		return set.bothCases()
	}
	return set
}
