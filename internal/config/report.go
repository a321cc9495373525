package config

import (
	"fmt"
	"regexp"

	"github.com/rowtide/rowtide/internal/fault"
)

// Report is the outcome of applying a config. Its messages hold no secret.
type Report struct {
	// Problems make the config unusable. Each message names its property.
	Problems fault.Problems
	// Warnings are about properties that were passed over.
	Warnings []string
	// Secrets holds what the config's references resolved to.
	Secrets Secrets
}

// Reject adds a problem with a property.
func (r *Report) Reject(property, format string, arguments ...any) {
	r.Add(fault.Problem{Property: shown(property), Message: fmt.Sprintf(format, arguments...)})
}

// Add adds problems that something else found.
func (r *Report) Add(problems ...fault.Problem) {
	for _, problem := range problems {
		problem.Message = r.Secrets.Redact(problem.Message)
		r.Problems = append(r.Problems, problem)
	}
}

// Merge adds all that another report holds.
func (r *Report) Merge(other Report) {
	r.Secrets = r.Secrets.With(other.Secrets)
	r.Add(other.Problems...)
	r.Warnings = append(r.Warnings, other.Warnings...)
}

// Warn adds a warning.
func (r *Report) Warn(format string, arguments ...any) {
	r.Warnings = append(r.Warnings, r.Secrets.Redact(fmt.Sprintf(format, arguments...)))
}

var salt = regexp.MustCompile(`(?is)(salt\.).+`)

// shown returns a property's name as a message may show it: the name of a hashing property ends in its salt.
func shown(name string) string { return clip(salt.ReplaceAllString(name, "${1}"+Mask)) }

// clip shortens text that a message quotes.
func clip(text string) string {
	const longest = 200
	if characters := []rune(text); len(characters) > longest {
		return string(characters[:longest]) + "..."
	}
	return text
}
