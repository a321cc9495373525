package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// A Move is one connector on its way from one worker to another.
type Move struct {
	Name     string
	From, To *Worker
	// Source is the config on the old side and Target the one for the new side. Neither has a mask in it, but either may
	// refer to secrets that only a worker can read: see Resolve.
	Source, Target config.Values
	// Notes tell the operator what was pinned, assumed or done on the side.
	Notes []string

	class class
	// previous is the config that the new side had before, or nil.
	previous config.Values
	// halted is set if the old side cannot be run any further, so that errUnsettled would be of no use.
	halted bool
	// repeated is set if the new side may have run since the old side last did.
	repeated bool
	// cut is set if Debezium may have stopped among the records of one change.
	cut      bool
	operator *Operator
}

func (m *Move) note(format string, arguments ...any) {
	if note := fmt.Sprintf(format, arguments...); !slices.Contains(m.Notes, note) {
		m.Notes = append(m.Notes, note)
	}
}

// set gives a property a value on the new side, and lists that.
func (m *Move) set(property, value string) {
	if m.Target[property] != value {
		m.Target[property] = value
		m.note("sets %s=%s", property, config.Declarations(nil).Masked(config.Values{property: value})[property])
	}
}

// pin writes out the old side's default, for a property whose default differs and that the config leaves unset.
func (m *Move) pin(property, debezium, rowtide string) {
	switch {
	case strings.TrimSpace(m.Target[property]) != "" || m.From.Rowtide == m.To.Rowtide:
	case m.From.Rowtide:
		m.set(property, rowtide)
	default:
		m.set(property, debezium)
	}
}

// pinFailures keeps what becomes of a column's value that its type cannot carry.
func (m *Move) pinFailures() { m.pin("event.converting.failure.handling.mode", "warn", "fail") }

// Resolve returns the properties of a config that begin with one of some prefixes, with a value in place of each
// reference to a secret. It is for connecting to a server from here.
func (m *Move) Resolve(values config.Values, prefixes ...string) (config.Values, error) {
	resolved := config.Values{}
	for property, value := range values {
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(property, prefix) }) {
			continue
		}
		if config.HasReference(value) || strings.Contains(value, config.Mask) {
			var err error
			if value, err = m.operator.secret(m.Name, property, "is a secret that only the worker can read"); err != nil {
				return nil, err
			}
		}
		resolved[property] = value
	}
	return resolved, nil
}

func (m *Move) reversed() *Move {
	return &Move{
		Name: m.Name, From: m.To, To: m.From, Source: m.Target, Target: m.Source,
		class: m.class, halted: true, operator: m.operator,
	}
}

func sortedProperties(values config.Values) []string { return slices.Sorted(maps.Keys(values)) }

// setting returns a property's value as both products read an enumerated one.
func setting(values config.Values, property, fallback string) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(values[property])), fallback)
}
