package broker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
)

// reader parses properties and collects their problems. Its messages never quote a value, because a secret may
// have been put under any name.
type reader struct {
	properties Properties
	problems   fault.Problems
}

func (r *reader) reject(property, format string, arguments ...any) {
	message := property + " " + fmt.Sprintf(format, arguments...)
	r.problems = append(r.problems, fault.Problem{Property: property, Message: message})
}

// refuse rejects a property unless it is unset or has one of the harmless values.
func (r *reader) refuse(property, reason string, harmless ...string) {
	for _, value := range r.list(property) {
		if !slices.ContainsFunc(harmless, func(allowed string) bool { return strings.EqualFold(allowed, value) }) {
			r.reject(property, "is not supported, because %s; remove it", reason)
			return
		}
	}
}

func (r *reader) text(property, fallback string) string {
	return cmp.Or(strings.TrimSpace(r.properties[property]), fallback)
}

func (r *reader) list(property string) []string { return config.Split(r.properties[property], ",") }

// choice returns one of the choices, whatever the value's letter case. The first is the default.
func (r *reader) choice(property string, choices ...string) string {
	value := r.text(property, choices[0])
	for _, choice := range choices {
		if strings.EqualFold(choice, value) {
			return choice
		}
	}
	r.reject(property, "must be one of %s", strings.Join(choices, ", "))
	return choices[0]
}

func (r *reader) integer(property string, fallback, lowest, highest int) int {
	number, err := strconv.Atoi(r.text(property, strconv.Itoa(fallback)))
	if err != nil || number < lowest || number > highest {
		r.reject(property, "must be a whole number from %d to %d", lowest, highest)
		return fallback
	}
	return number
}

func (r *reader) duration(property string, fallback time.Duration) time.Duration {
	const longest = 1<<31 - 1
	return time.Duration(r.integer(property, int(fallback.Milliseconds()), 0, longest)) * time.Millisecond
}
