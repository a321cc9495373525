package connect

import (
	"fmt"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

// holds reports whether a config has a claim. Nobody holds the empty one.
func holds(values config.Values, claim string) bool {
	return claim != "" && connector.Claim(values) == claim
}

func claimTaken(holder, claim string) string {
	return fmt.Sprintf("%s belongs to connector %s, and two connectors on one slot would each miss changes; "+
		"choose another slot.name, or delete that connector", claim, holder)
}
