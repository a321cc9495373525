package fault

import "strings"

// Problem is something that a preflight check found.
type Problem struct {
	// Property names the setting that is most to do with it.
	Property string
	// Message gives the cause, then the exact SQL or setting that fixes it.
	Message string
}

// Problems is the outcome of a preflight check.
type Problems []Problem

// Err returns the problems as one error that needs an operator, or nil if there are none.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	messages := make([]string, len(p))
	for i, problem := range p {
		messages[i] = problem.Message
	}
	return Operator.Errorf("%s", strings.Join(messages, "\n"))
}
