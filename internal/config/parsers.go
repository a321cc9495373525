package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/pattern"
)

// The parsers of common types. Spaces around a value are dropped, except around a password.
var (
	Text     = NewParser(TypeString, "", verbatim)
	Password = NewParser(TypePassword, "", verbatim)
	Class    = NewParser(TypeClass, "", verbatim)
	Bool     = Named(As("true", true), As("false", false)).Typed(TypeBoolean)
	// List reads items that are separated by commas.
	List = NewParser(TypeList, "", func(text string) ([]string, error) { return Split(text, ","), nil })
	// Patterns reads one of Debezium's include or exclude lists.
	Patterns = NewParser(TypeList, "regular expressions, separated by commas", pattern.ParseList)
	// Regex reads one of Java's regular expressions, which tells letter cases apart.
	Regex = NewParser(TypeString, "a regular expression", func(text string) (pattern.List, error) { return pattern.CaseSensitive(text) })

	// Long reads any number that Java's long holds.
	Long = NewParser(TypeLong, "a whole number", wholeNumber[int64](math.MinInt64, math.MaxInt64))
	// Milliseconds reads a duration. One too long for Go, as Long.MAX_VALUE is, becomes the longest there is.
	Milliseconds = NewParser(TypeLong, "a number of milliseconds, 0 or more", func(text string) (time.Duration, error) {
		count, err := wholeNumber[int64](0, math.MaxInt64)(text)
		return time.Duration(min(count, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond, err
	})
	// TopicName reads a topic's name, or a part of one.
	TopicName = Matching(`[A-Za-z0-9._-]{0,249}`, "at most 249 ASCII letters, digits, dots, underscores and hyphens")
)

func verbatim(text string) (string, error) { return text, nil }

type integer interface {
	~int | ~int16 | ~int32 | ~int64 | ~uint16
}

// Between reads a whole number within limits.
func Between[T integer](least, most T) Parser[T] {
	return NewParser(TypeInt, fmt.Sprintf("a whole number from %d to %d", least, most), wholeNumber(least, most))
}

// AtLeast reads a whole number that Java's int holds.
func AtLeast(least int) Parser[int] {
	return NewParser(TypeInt, fmt.Sprintf("a whole number, %d or more", least), wholeNumber(least, math.MaxInt32))
}

func wholeNumber[T integer](least, most T) func(string) (T, error) {
	return func(text string) (T, error) {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil || number < int64(least) || number > int64(most) {
			return 0, ErrInvalid
		}
		return T(number), nil
	}
}

// Matching reads text that a Go regular expression matches in full. Allowed completes "it must be ...".
func Matching(expression, allowed string) Parser[string] {
	// Properties are declared anew for each config, which sets few of them.
	whole := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)$`) })
	return NewParser(TypeString, allowed, func(text string) (string, error) {
		if !whole().MatchString(text) {
			return "", ErrInvalid
		}
		return text, nil
	})
}

// ListOf reads items that are separated by commas.
func ListOf[T any](item Parser[T]) Parser[[]T] {
	return NewParser(TypeList, "a list, separated by commas, of "+item.allowed, func(text string) ([]T, error) {
		var items []T
		for _, part := range Split(text, ",") {
			parsed, err := item.parse(part)
			if err != nil {
				return nil, err
			}
			items = append(items, parsed)
		}
		return items, nil
	})
}

// Split cuts text at a separator, trims the parts and drops the empty ones.
func Split(text, separator string) []string {
	var parts []string
	for part := range strings.SplitSeq(text, separator) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
