package broker

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// jaasToken matches, in this order: space or a comment, a quoted string, punctuation, a bare word.
	jaasToken = regexp.MustCompile(`^(?s:(\s+|//[^\n]*|/\*.*?\*/)|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[=;]|[^\s=;"']+)`)
	// jaasEscape matches an escape as Java's StreamTokenizer reads it.
	jaasEscape = regexp.MustCompile(`(?s)\\([0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// parseJAAS returns the options of one login module: CLASS FLAG NAME=VALUE ... ;
// Its errors never quote the text, any part of which may be a password.
func parseJAAS(text string) (map[string]string, error) {
	tokens, err := splitJAAS(text)
	if err != nil {
		return nil, err
	}
	if end := slices.Index(tokens, ";"); end >= 0 {
		if end != len(tokens)-1 {
			return nil, errors.New("goes on after its semicolon")
		}
		tokens = tokens[:end]
	}
	flags := []string{"required", "requisite", "sufficient", "optional"}
	if len(tokens) < 2 || !slices.Contains(flags, strings.ToLower(tokens[1])) {
		return nil, errors.New("must start with a login module and the word required")
	}
	options := map[string]string{}
	for option := range slices.Chunk(tokens[2:], 3) {
		if len(option) < 3 || option[1] != "=" {
			return nil, errors.New(`has an option that is not of the form name="value"`)
		}
		options[unquoteJAAS(option[0])] = unquoteJAAS(option[2])
	}
	return options, nil
}

func splitJAAS(text string) ([]string, error) {
	var tokens []string
	for text != "" {
		match := jaasToken.FindStringSubmatch(text)
		if match == nil {
			return nil, errors.New("has a quotation mark that is never closed")
		}
		if ignored := match[1] != ""; !ignored {
			tokens = append(tokens, match[0])
		}
		text = text[len(match[0]):]
	}
	return tokens, nil
}

func unquoteJAAS(token string) string {
	if token[0] != '"' && token[0] != '\'' {
		return token
	}
	return jaasEscape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if index := strings.Index("abfnrtv", escape[1:]); index >= 0 {
			return string("\a\b\f\n\r\t\v"[index])
		}
		return escape[1:]
	})
}
