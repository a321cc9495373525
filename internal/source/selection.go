package source

import (
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/pattern"
)

// Selection says which tables and columns are captured, and what their keys are. Where a server has no
// schemas, its databases take their place.
type Selection struct {
	// Only, if it is set, is the one schema that the filters choose from.
	Only string

	Schemas pattern.Filter // Matches "schema".
	Tables  pattern.Filter // Matches "schema.table".
	Columns pattern.Filter // Matches "schema.table.column".
	Keys    []KeyRule
	// signals lists tables that are captured whatever the filters say.
	signals []string
}

// KeyRule gives tables a key other than their primary key: one entry of message.key.columns.
type KeyRule struct {
	Table   pattern.List // Matches "schema.table".
	Columns pattern.List // Matches "column".
}

// CaptureSignals adds tables, each named "schema.table", and returns those that the filters leave out.
func (s *Selection) CaptureSignals(names []string) (unlisted []string, err error) {
	for _, name := range names {
		schema, table, _ := strings.Cut(name, ".")
		listed, err := s.Captures(schema, table)
		if err != nil {
			return nil, err
		}
		if !listed {
			unlisted = append(unlisted, name)
		}
	}
	s.signals = unlisted
	return unlisted, nil
}

// Reaches reports whether a schema may have captured tables.
func (s *Selection) Reaches(schema string) (bool, error) {
	if slices.ContainsFunc(s.signals, func(name string) bool { return strings.HasPrefix(name, schema+".") }) {
		return true, nil
	}
	return s.CapturesSchema(schema)
}

// CapturesSchema reports whether a schema is selected. One that is not may still hold a signal table.
func (s *Selection) CapturesSchema(schema string) (bool, error) {
	if s.Only != "" && s.Only != schema {
		return false, nil
	}
	return s.Schemas.Allows(schema)
}

// Captures reports whether a table's changes are wanted.
func (s *Selection) Captures(schema, table string) (bool, error) {
	if slices.ContainsFunc(s.signals, func(name string) bool { return strings.EqualFold(name, schema+"."+table) }) {
		return true, nil
	}
	if allowed, err := s.CapturesSchema(schema); !allowed {
		return false, err
	}
	return s.Tables.Allows(schema + "." + table)
}

// Choice is what the selection makes of one table's columns.
type Choice struct {
	Key []string
	// OwnKey is unset if the key comes from message.key.columns.
	OwnKey bool
	// Columns lists those that are delivered, in the table's order.
	Columns []Chosen
}

// Chosen is a column that is delivered.
type Chosen struct {
	// Index is its place among all the table's columns.
	Index int
	// KeyOnly is set if it is excluded, but part of the key.
	KeyOnly bool
}

// NoteOwnKey tells a table whose key was chosen which one it has by itself.
func (c Choice) NoteOwnKey(table *change.Table, ownKey []string) {
	if table.KeyChosen = !c.OwnKey; c.OwnKey {
		return
	}
	for _, name := range ownKey {
		table.OwnKey = append(table.OwnKey, slices.IndexFunc(table.Columns, func(column change.Column) bool { return column.Name == name }))
	}
	if slices.Contains(table.OwnKey, -1) {
		table.OwnKey = nil
	}
}

// Choose picks from the columns of a table, given the key that it has by itself.
func (s *Selection) Choose(table string, columns, ownKey []string) (Choice, error) {
	key, err := s.Key(table, columns)
	if err != nil {
		return Choice{}, err
	}
	choice := Choice{Key: key, OwnKey: len(key) == 0}
	if choice.OwnKey {
		choice.Key = ownKey
	}
	for index, column := range columns {
		shown, err := s.Columns.Allows(table + "." + column)
		if err != nil {
			return Choice{}, err
		}
		if shown || slices.Contains(choice.Key, column) {
			choice.Columns = append(choice.Columns, Chosen{Index: index, KeyOnly: !shown})
		}
	}
	return choice, nil
}

// Key returns the columns that the rules make a table's key, in the order of the rules' expressions. It returns
// none if the table keeps its own.
func (s *Selection) Key(table string, columns []string) ([]string, error) {
	var key []string
	for _, rule := range s.Keys {
		applies, err := rule.Table.Match(table)
		if err != nil {
			return nil, err
		}
		if !applies {
			continue
		}
		matching, err := rule.Columns.Select(columns)
		if err != nil {
			return nil, err
		}
		for _, column := range matching {
			if !slices.Contains(key, column) {
				key = append(key, column)
			}
		}
	}
	return key, nil
}
