package groovy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	stringToken // Its text is the string's value.
	markToken
)

type token struct {
	kind tokenKind
	text string
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end"
	}
	return fmt.Sprintf("%q", t.text)
}

var spellings = []struct {
	kind    tokenKind
	pattern *regexp.Regexp
}{
	{nameToken, regexp.MustCompile(`^[\pL_][\pL\d_]*`)},
	{numberToken, regexp.MustCompile(`^\d\w*(\.\d\w*)?`)},
	{markToken, regexp.MustCompile(`^(==~|=~|[=!<>]=|&&|\|\||\?[.:]|!in\b|\+\+|--|[-+%!<>?:.,;()\[\]])`)},
}

// scan splits an expression into tokens, the last of which is the end.
func scan(source string) ([]token, error) {
	var tokens []token
	for {
		if source = strings.TrimSpace(source); source == "" {
			return append(tokens, token{}), nil
		}
		next, rest, err := cutToken(source)
		if err != nil {
			return nil, err
		}
		tokens, source = append(tokens, next), rest
	}
}

func cutToken(source string) (next token, rest string, err error) {
	if strings.IndexByte(`'"/`, source[0]) >= 0 {
		return cutString(source[1:], source[0])
	}
	for _, spelling := range spellings {
		if text := spelling.pattern.FindString(source); text != "" {
			return token{spelling.kind, text}, source[len(text):], nil
		}
	}
	return token{}, "", fmt.Errorf("%.1q is not supported", source)
}

var (
	escapes       = map[byte]byte{'\\': '\\', '\'': '\'', '"': '"', '$': '$', 'n': '\n', 'r': '\r', 't': '\t'}
	interpolation = regexp.MustCompile(`^\$[{\pL_]`)
)

// cutString reads a string after its opening quote. Between slashes, only a slash is escaped.
func cutString(source string, quote byte) (next token, rest string, err error) {
	var text []byte
	for i := 0; i < len(source); i++ {
		switch character := source[i]; {
		case character == quote:
			return token{stringToken, string(text)}, source[i+1:], nil
		case quote != '\'' && interpolation.MatchString(source[i:]):
			return token{}, "", errors.New("a string cannot hold $ and a name; join the parts with +")
		case character != '\\' || i+1 == len(source) || quote == '/' && source[i+1] != '/':
			text = append(text, character)
		case quote == '/':
			text = append(text, '/')
			i++
		case escapes[source[i+1]] == 0:
			return token{}, "", fmt.Errorf("the escape %.2s is not supported", source[i:])
		default:
			i++
			text = append(text, escapes[source[i]])
		}
	}
	return token{}, "", fmt.Errorf("a %c is not closed; division is not supported", quote)
}
