package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/human"
)

// completionPatience is how long a press of Tab waits for the worker.
const completionPatience = 2 * time.Second

// completing completes the first few arguments of an onWorker command with names that the worker knows.
func completing(most int, list func(*client.Client, context.Context) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, arguments []string, typed string) ([]string, cobra.ShellCompDirective) {
		worker, err := workerOf(command)
		if err != nil || most != anyNumber && len(arguments) >= most {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionPatience)
		defer cancel()
		names, _ := list(worker, ctx) // A shell has nowhere to show an error.
		return slices.DeleteFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, typed) || slices.Contains(arguments, name) || human.Line(name) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// explainCompletion adds cobra's command, which has no examples of its own.
func explainCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // It has just been added.
	completion.Args = nil                                 // A mistyped shell then gets a suggestion.
	completion.Short = "Print a script that completes commands, connectors' names and topics"
	examples := map[string]string{
		"bash":       "  rowtide completion bash > ~/.local/share/bash-completion/completions/rowtide",
		"zsh":        `  rowtide completion zsh > "${fpath[1]}/_rowtide"`,
		"fish":       "  rowtide completion fish > ~/.config/fish/completions/rowtide.fish",
		"powershell": "  rowtide completion powershell | Out-String | Invoke-Expression",
	}
	completion.Example = examples["bash"] + "\n" + examples["zsh"]
	for _, shell := range completion.Commands() {
		shell.Example = examples[shell.Name()]
	}
}
