package fault

import "strings"

// Problem is something that a preflight check found.
type Problem struct {
	// Property names the setting that is most to do with it.
	Property string
	// Message gives the cause, then the exact SQL or setting that fixes it.
	Message string
	// Passing marks a state that a restart or a failover also leads through. It refuses a new pipeline, but any other waits it out.
	Passing bool
}

// Problems is the outcome of a preflight check.
type Problems []Problem

// Err returns the problems as one error, or nil if there are none. It needs an operator unless all of them are passing.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	class, messages := Transient, make([]string, len(p))
	for i, problem := range p {
		messages[i] = problem.Message
		if !problem.Passing {
			class = Operator
		}
	}
	return class.Errorf("%s", strings.Join(messages, "\n"))
}
