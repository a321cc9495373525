package cli

import (
	"fmt"
	"slices"
	"strings"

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

// explainMisuse makes a usageError of all that cobra refuses, for a command and those below it.
func explainMisuse(command *cobra.Command) {
	onlyGroups := command.HasSubCommands() && command.Args == nil
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		// A flag that is unknown after a mistyped command is not the mistake.
		if before := command.Flags().Args(); onlyGroups && len(before) > 0 {
			return unknownCommand(command, before)
		}
		return misused(command, err)
	})
	if check := command.Args; check != nil {
		command.Args = func(command *cobra.Command, arguments []string) error {
			err := check(command, arguments)
			if err != nil && exitStatus(err) != exitUsage {
				return misused(command, err)
			}
			return err
		}
	}
	if onlyGroups {
		command.Args, command.SuggestionsMinimumDistance = unknownCommand, 2
	}
	if !command.Runnable() { // Cobra checks the arguments only of a command that runs.
		command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	for _, child := range command.Commands() {
		explainMisuse(child)
	}
}

func unknownCommand(parent *cobra.Command, arguments []string) error {
	if len(arguments) == 0 {
		return nil
	}
	mistake := fmt.Errorf("there is no command `%s %s`", parent.CommandPath(), arguments[0])
	var meant []string
	for _, name := range slices.Compact(parent.SuggestionsFor(arguments[0])) {
		meant = append(meant, "`"+parent.CommandPath()+" "+name+"`")
	}
	if len(meant) == 0 {
		return misused(parent, mistake)
	}
	return usageError("%w; did you mean %s?", mistake, strings.Join(meant, " or "))
}
