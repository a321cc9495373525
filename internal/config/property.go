// Package config declares properties, and reads the files that set them.
//
// A property is declared once, beside the settings that it fills, much as a flag is:
//
//	{Name: "slot.drop.on.stop", Default: "false", Value: config.Bool.Into(&s.DropOnStop), Help: "..."}
//
// Validation, the REST API's description, the masking of secrets and the reference page all derive from that.
// Since validating a value is parsing it, a config that validates always builds.
package config

import (
	"iter"
	"strings"
)

// Values is a config as it was written: secret references are unresolved, and no default is filled in.
type Values map[string]string

// Property declares one property, or a family of them.
type Property struct {
	// Name makes a family if it holds placeholders, as column.mask.with.<length>.chars does. A placeholder
	// matches any text. A name belongs to the property that spells it out, or else to the first family that fits.
	Name string
	// OldNames are read as Name.
	OldNames []string
	// Value parses the text and says what becomes of it.
	Value Value
	// Default is the text that stands for a missing or empty value, if any does.
	Default    string
	Required   bool
	Importance Importance
	// Prompt is set on the few properties that a newcomer is asked for, and is their label in a form.
	Prompt string
	// Excludes names a property that may not be set together with this one.
	Excludes string
	// Help is Markdown. It says what the property does, or else why it has no effect or is refused.
	Help string
}

// Importance says how prominent a form makes a property.
type Importance uint8

// The importances. A required property is always High.
const (
	Low Importance = iota
	Medium
	High
)

// Group is a list of properties under one heading.
type Group struct {
	Title      string
	Properties []Property
	// Finish, if set, runs once every group's values are stored, unless one of this group's was invalid. It does
	// whatever takes more than one property.
	Finish func(*Report)
}

// Declarations is everything that one kind of config may hold. It is bound to the settings that it fills.
type Declarations []Group

// Ignored declares the same names, but takes any value and drops it. It lets a config be used for a purpose to which
// a part of it does not apply. A later declaration of one of the names takes precedence.
func (d Declarations) Ignored() Declarations {
	var ignored Group
	for _, property := range d.all() {
		ignored.Properties = append(ignored.Properties,
			Property{Name: property.Name, OldNames: property.OldNames, Value: Value{status: ignoredHere}})
	}
	return Declarations{ignored}
}

// all yields each property with its group's title.
func (d Declarations) all() iter.Seq2[string, *Property] {
	return func(yield func(string, *Property) bool) {
		for _, group := range d {
			for i := range group.Properties {
				if !yield(group.Title, &group.Properties[i]) {
					return
				}
			}
		}
	}
}

func (p *Property) isFamily() bool { return strings.Contains(p.Name, "<") }

// isComment reports whether a name is one of those, such as "_comment", that stand in for comments in JSON.
func isComment(name string) bool { return strings.IndexAny(name, "_#/") == 0 }
