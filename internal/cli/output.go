package cli

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/human"
)

// safeOutput is standard output, on which nothing acts as a control code.
func safeOutput(command *cobra.Command) io.Writer { return human.Writer(command.OutOrStdout()) }

// outputFlags choose between text for people and JSON for scripts.
type outputFlags struct{ asJSON bool }

func (f *outputFlags) declare(command *cobra.Command) {
	command.Flags().BoolVar(&f.asJSON, "json", false, "print JSON, for scripts")
}

// present prints a result as one line of JSON, or else as describe words it.
func present[Result any](command *cobra.Command, flags outputFlags, result Result, describe func(Result) string) error {
	if !flags.asJSON {
		_, err := io.WriteString(safeOutput(command), describe(result))
		return err
	}
	encoder := json.NewEncoder(safeOutput(command))
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
