package config

import (
	"cmp"
	"regexp"
)

// Field describes a property for a form.
type Field struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	// Help is plain text, but for the backticks around code.
	Help     string   `json:"help"`
	Type     Type     `json:"type"`
	Choices  []string `json:"choices"`
	Default  string   `json:"default"`
	Required bool     `json:"required"`
	Secret   bool     `json:"secret"`
	// Essential marks the few that a newcomer is asked for.
	Essential bool `json:"essential"`
}

var link = regexp.MustCompile(`\[([^\]]+)\]\([^)]+\)`)

// Fields describes the properties that have an effect. It leaves out families, for which a form has no field to offer.
func (g Group) Fields() (fields []Field) {
	for _, p := range g.Properties {
		if p.isFamily() || p.Value.status != honoured {
			continue
		}
		fields = append(fields, Field{
			Name: p.Name, Label: cmp.Or(p.Prompt, p.Name), Help: link.ReplaceAllString(p.Help, "$1"), Type: p.Value.kind,
			Choices: append([]string{}, p.Value.choices...), Default: p.Default,
			Required: p.Required, Secret: p.hides(p.Name), Essential: p.Prompt != "",
		})
	}
	return fields
}
