// Package pattern matches names against Java regular expressions, as Debezium's lists of them do.
//
// The engine underneath has another dialect, so an expression is translated first. It then means what it means in
// Java, or it is refused: an include list that matched differently would publish the wrong tables.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"golang.org/x/text/unicode/norm"
)

// matchTimeout bounds an expression that backtracks without end.
const matchTimeout = time.Second

// ErrTooSlow is in the chain of the error of a match that was given up.
var ErrTooSlow = errors.New("takes too long")

// List holds expressions that each match a whole name. The zero List matches nothing.
type List struct{ expressions []expression }

type expression struct {
	source, translated string
	compiled           *regexp2.Regexp
	// ending is what every match ends with, apart from letter case. It spares a list of thousands of names the engine.
	ending string
}

// ParseList reads expressions that are separated by commas, as Debezium does: "\," is a comma within an expression,
// and the letters A to Z match in either case.
func ParseList(text string) (List, error) {
	sources := splitAtCommas(text)
	// Some programs save an accent apart from its letter. An exclude list must still match the name that it looks like.
	for _, source := range sources {
		if composed := norm.NFC.String(source); composed != source {
			sources = append(sources, composed)
		}
	}
	return compile(sources, flags{ignoreCase: true})
}

// CaseSensitive makes a list of expressions that tell letter cases apart, as Kafka Connect's own do.
func CaseSensitive(sources ...string) (List, error) { return compile(sources, flags{}) }

func compile(sources []string, initial flags) (List, error) {
	var list List
	room := longestTranslation
	for _, source := range sources {
		compiled, err := compileWhole(source, initial, &room)
		if err != nil {
			return List{}, fmt.Errorf("%.100s is not a usable regular expression: %w", source, err)
		}
		list.expressions = append(list.expressions, compiled)
	}
	return list, nil
}

// compileWhole compiles an expression to match whole names, and takes the size of its translation out of room.
func compileWhole(source string, initial flags, room *int) (expression, error) {
	translated, err := translate(source, initial)
	if err != nil {
		return expression{}, err
	}
	if *room -= len(translated); *room < 0 {
		return expression{}, errTooLong
	}
	compiled, err := compileTranslation(`\A(?:` + translated + `)\z`)
	return expression{source, translated, compiled, endingOf(source)}, err
}

func endingOf(source string) string {
	if !plainName.MatchString(source) {
		return ""
	}
	return source[strings.LastIndexByte(source, '.')+1:]
}

// mayMatch compares from the end, which is where the names of a database's tables differ.
func (e *expression) mayMatch(name string) bool {
	const caseBit = 'a' ^ 'A'
	if len(name) < len(e.ending) {
		return false
	}
	for back := 1; back <= len(e.ending); back++ {
		if name[len(name)-back]|caseBit != e.ending[len(e.ending)-back]|caseBit {
			return false
		}
	}
	return true
}

func compileTranslation(translated string) (*regexp2.Regexp, error) {
	compiled, err := regexp2.Compile(translated, regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		// The engine's message quotes the translation, which the user never wrote.
		return nil, errors.New("a repetition, group or reference is misplaced")
	}
	compiled.MatchTimeout = matchTimeout
	return compiled, nil
}

func splitAtCommas(text string) []string {
	var parts []string
	start := 0
	cut := func(end int) {
		if part := strings.TrimSpace(text[start:end]); part != "" {
			parts = append(parts, strings.ReplaceAll(part, `\,`, ","))
		}
		start = end + 1
	}
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case ',':
			cut(i)
		}
	}
	cut(len(text))
	return parts
}

// Empty reports whether the list has no expressions.
func (l List) Empty() bool { return len(l.expressions) == 0 }

var plainName = regexp.MustCompile(`^(?:[\w-]|\\?\.)+$`)

// Literals returns the names that the list spells out, taking a dot for itself as its authors nearly always mean it.
func (l List) Literals() (names []string) {
	for _, expression := range l.expressions {
		if plainName.MatchString(expression.source) {
			names = append(names, strings.ReplaceAll(expression.source, `\`, ""))
		}
	}
	return names
}

// Match reports whether any expression matches. It fails if one takes too long to tell.
func (l List) Match(name string) (bool, error) {
	for i := range l.expressions {
		expression := &l.expressions[i]
		if !expression.mayMatch(name) {
			continue
		}
		matched, err := twice(func() (bool, error) { return expression.compiled.MatchString(name) })
		if err != nil {
			return false, expression.tooSlow(name)
		}
		if matched {
			return true, nil
		}
	}
	return false, nil
}

// twice repeats a match that timed out, since that is also what happens to any match during which the process stalls.
func twice[T any](match func() (T, error)) (T, error) {
	if result, err := match(); err == nil {
		return result, nil
	}
	return match()
}

func (e expression) tooSlow(name string) error {
	return fmt.Errorf("the regular expression %s %w to match %.300s; simplify it", e.source, ErrTooSlow, name)
}

// Filter is an include list and an exclude list. The zero Filter allows everything.
type Filter struct{ Include, Exclude List }

// Allows reports whether a name is included, or nothing is, and the name is not excluded.
func (f Filter) Allows(name string) (bool, error) {
	if !f.Include.Empty() {
		if included, err := f.Include.Match(name); !included {
			return false, err
		}
	}
	excluded, err := f.Exclude.Match(name)
	return !excluded && err == nil, err
}
