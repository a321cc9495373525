package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

// anyNumber is the most arguments that a command takes, if it has no limit.
const anyNumber = -1

// takes checks the number of a command's arguments, and that none is empty. Wanted completes "give ...".
func takes(least, most int, wanted string) cobra.PositionalArgs {
	return func(command *cobra.Command, arguments []string) error {
		if len(arguments) < least || most != anyNumber && len(arguments) > most || slices.Contains(arguments, "") {
			return misused(command, fmt.Errorf("give %s", wanted))
		}
		return nil
	}
}
