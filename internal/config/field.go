package config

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
