package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/fault"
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

// listed gives each problem a paragraph.
func listed(problems fault.Problems) string {
	var text strings.Builder
	for _, problem := range problems {
		fmt.Fprintf(&text, "problem: %s\n", strings.ReplaceAll(problem.Message, "\n", "\n  "))
	}
	return text.String()
}

// refusal is the error of a command that problems kept from starting.
func refusal(problems fault.Problems) error {
	return fmt.Errorf("nothing was changed, because of %s\n%s", counted(problems), strings.TrimSuffix(listed(problems), "\n"))
}

func counted(problems fault.Problems) string {
	if len(problems) == 1 {
		return "1 problem"
	}
	return fmt.Sprintf("%d problems", len(problems))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
