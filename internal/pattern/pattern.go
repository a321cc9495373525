// Package pattern matches names against Java regular expressions, as Debezium's lists of them do.
package pattern

// List holds expressions that each match a whole name, in any letter case. The zero List matches nothing.
type List struct{}

// ParseList reads expressions that are separated by commas.
func ParseList(text string) (List, error) { panic("unwritten") }

// Empty reports whether the list has no expressions.
func (l List) Empty() bool { panic("unwritten") }

// Match reports whether any expression matches. It fails if one takes too long to tell.
func (l List) Match(name string) (bool, error) { panic("unwritten") }

// Filter is an include list and an exclude list. The zero Filter allows everything.
type Filter struct{ Include, Exclude List }

// Allows reports whether a name is included, or nothing is, and the name is not excluded.
func (f Filter) Allows(name string) (bool, error) { panic("unwritten") }
