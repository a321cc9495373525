package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connector"
)

func catCommand() *cobra.Command {
	var query browse.Query
	var last int
	var whole bool
	command := &cobra.Command{
		Use:   "cat PATH|TOPIC",
		Short: "Print a topic's records, or its rows",
		Long: "Cat prints each committed value of a topic as a line of JSON, with decimals, dates and times readable wherever the\n" +
			"record has a schema. It reads through a worker, or straight from a broker if given kafka://HOST/TOPIC.\n\n" + workerExitHelp,
		Example: "  rowtide cat " + topicsFolder + "/demo.public.orders\n" +
			"  rowtide cat demo.public.orders --unwrap-cdc --last 10 --follow\n" +
			"  rowtide cat kafka://localhost:9092/demo.public.orders --json",
		Args:              takes(1, 1, "one topic"),
		ValidArgsFunction: completeTopic,
	}
	set := command.Flags()
	set.BoolVar(&query.Unwrap, "unwrap-cdc", false, "print each event's row; that of a delete has \"__deleted\":\"true\"")
	set.BoolVarP(&query.Follow, "follow", "f", false, "go on printing records as they are committed")
	set.IntVarP(&last, "last", "n", 0, "start with this many of the newest `records`, rather than the first")
	set.BoolVar(&whole, "json", false, "print each value within its record: partition, offset, time, op, key and headers")
	onWorker(command, func(command *cobra.Command, worker *client.Client, arguments []string) error {
		if last < 0 || last > browse.MostLast {
			return misused(command, fmt.Errorf("--last must be from 0 to %d", browse.MostLast))
		}
		if query.Bare = !whole; set.Changed("last") {
			query.Last = &last
		}
		signal.Ignore(syscall.SIGPIPE)
		err := cat(command, worker, arguments[0], query)
		switch interrupted := command.Context().Err(); {
		case errors.Is(err, syscall.EPIPE), interrupted != nil && query.Follow:
			return nil
		case err != nil && interrupted != nil:
			return interrupted
		case errors.Is(err, browse.ErrNoTopic):
			return exitError{exitNotFound, err}
		default:
			return err
		}
	})
	return command
}

// cat needs no safeOutput, since browse has escaped the lines.
func cat(command *cobra.Command, worker *client.Client, given string, query browse.Query) error {
	if scheme, _, isURL := strings.Cut(given, "://"); isURL {
		if scheme != "kafka" {
			return misused(command, errors.New("give a topic, or a URL such as kafka://HOST/TOPIC"))
		}
		browser, topic, err := connector.BrowserAt(given)
		if err != nil {
			return misused(command, err)
		}
		return catFromBroker(command.Context(), command.OutOrStdout(), browser, topic, query)
	}
	found, err := locate(given)
	if err != nil {
		return err
	}
	if found.topic == "" {
		return misused(command, fmt.Errorf("%s is a folder, which `rowtide ls` lists", given))
	}
	return worker.PrintRecords(command.Context(), command.OutOrStdout(), found.topic, query)
}

func catFromBroker(ctx context.Context, output io.Writer, browser connector.Browser, topic string, query browse.Query) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, err := browser.Open(ctx, topic)
	if err != nil {
		return err
	}
	lines, stream := io.Pipe()
	defer lines.Close()
	go func() {
		defer reader.Close()
		reader.Stream(ctx, query, stream, browser.Redact)
	}()
	return browse.Print(output, lines)
}
