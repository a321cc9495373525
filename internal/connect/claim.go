package connect

import (
	"fmt"
	"strings"
)

func claimTaken(holder, claim string) string {
	property, _, _ := strings.Cut(claim, " ")
	return fmt.Sprintf("%s belongs to connector %s, and two connectors cannot share it; "+
		"choose another %s, or delete that connector", claim, holder, property)
}

// reserve holds a claim until the connector's turn ends, unless another connector has it or is about to.
func (w *Worker) reserve(name, claim string) error {
	if claim == "" {
		return nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for other, current := range w.cluster.State().Connectors {
		if other != name && w.claims.of(current) == claim {
			return invalid(claimTaken(other, claim))
		}
	}
	for other, pending := range w.turns {
		if pending.claim == claim {
			return invalid(claimTaken(other, claim))
		}
	}
	w.turns[name] = turn{w.turns[name].over, claim}
	return nil
}
