// Package cli is the rowtide command: one file for each subcommand, and one for each thing that several share.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/human"
)

// Main runs the command that the process's arguments name, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	err := rootCommand().ExecuteContext(ctx)
	if err != nil {
		fmt.Fprintln(os.Stderr, "rowtide:", human.Text(withoutPasswords(err.Error(), os.Args[1:])))
	}
	return exitStatus(err)
}

// withoutPasswords is for the messages that quote a URL which was given where none belongs.
func withoutPasswords(message string, arguments []string) string {
	for _, argument := range arguments {
		message = strings.ReplaceAll(message, argument, config.MaskURL(argument))
	}
	return message
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rowtide",
		Short: "Stream a database's changes into Kafka or a replica, in place of Debezium and Kafka Connect",
		Example: "  rowtide demo\n" +
			"  rowtide run postgres://app@localhost/shop sqlite:shop.db\n" +
			"  rowtide serve connect-distributed.properties\n" +
			"  rowtide status --watch",
		Version:       currentBuild().String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "Start here:", demoCommand())
	addGroup(root, "One pipeline, in the foreground:", checkCommand(), runCommand(), verifyCommand(), removeCommand())
	addGroup(root, "A worker and its connectors:", serveCommand(), connectorsCommand(), statusCommand(), slotsCommand(),
		healthCommand(), snapshotCommand(), resyncCommand(), migrateCommand())
	addGroup(root, "Topics:", lsCommand(), catCommand())
	root.AddCommand(referenceCommand(), versionCommand())
	explainCompletion(root)
	explainMisuse(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}
