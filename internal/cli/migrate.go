package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/migrate"
)

// migrateOptions are the flags of migrate.
type migrateOptions struct {
	from, to             migrateSide
	workerFile, secrets  string
	bootstrap, kafkaFile string
	lasts                time.Duration
	dryRun, shadow       bool
}

type migrateSide struct {
	address string
	access  workerAccess
}

func migrateCommand() *cobra.Command {
	var options migrateOptions
	command := &cobra.Command{
		Use:   "migrate --from URL --to URL [NAME...]",
		Short: "Move connectors from Debezium to Rowtide, or back, with no new snapshot",
		Long: "Migrate moves the named connectors, or all of them, from one worker to another. It stops each one, carries its\n" +
			"config and position over, and starts it on the other side. The old connector stays in place, stopped.\n\n" +
			"A connector that does not start is put back. If the command is interrupted, run it again. To go back, swap the URLs.",
		Example: "  rowtide migrate --from http://localhost:8083 --to http://localhost:8084 --dry-run\n" +
			"  rowtide migrate --from http://localhost:8083 --to http://localhost:8084 orders",
		RunE: func(command *cobra.Command, names []string) error {
			err := options.run(command, names)
			if errors.Is(err, context.Canceled) {
				return errInterrupted
			}
			if err != nil && options.shadow && !errors.Is(err, errShadowDiffers) {
				return exitError{exitUndecided, err}
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.from.address, "from", "", "the `URL` of the worker that has the connectors, with any user:password@")
	flags.StringVar(&options.to.address, "to", "", "the `URL` of the worker that is to run them")
	flags.BoolVar(&options.dryRun, "dry-run", false, "say whether each connector can move, and change nothing")
	flags.BoolVar(&options.shadow, "shadow", false, "compare Rowtide's records with Debezium's, and move nothing. Exits 0 equal, 1 different, 2 unknown")
	flags.DurationVar(&options.lasts, "for", 0, "how long a shadow runs, if not until Ctrl-C")
	flags.StringVar(&options.workerFile, "worker-file", "", "the old worker's properties `file`, for the converters that connectors inherit")
	flags.StringVar(&options.secrets, "secrets", "", "a `file` of lines NAME/PROPERTY=VALUE, for the secrets that a worker does not disclose")
	flags.StringVar(&options.bootstrap, "bootstrap-server", "", "Kafka's `HOST:PORT` from here, for a shadow or MySQL's schema history")
	flags.StringVar(&options.kafkaFile, "kafka-config", "", "a `file` of a Java client's properties, for logging in to Kafka")
	options.from.access.declare(command, "from-")
	options.to.access.declare(command, "to-")
	return command
}

func (o *migrateOptions) run(command *cobra.Command, names []string) error {
	migration, err := o.migration(command)
	if err != nil {
		return err
	}
	ctx := command.Context()
	if migration.StartsStopped = len(names) > 0; len(names) == 0 {
		if names, err = migration.From.Names(ctx); err != nil {
			return err
		}
	}
	if len(names) == 0 {
		fmt.Fprintln(safeOutput(command), migration.From.Label, "has no connectors")
	}
	if o.shadow {
		return (&shadows{migration: migration, lasts: o.lasts, output: safeOutput(command)}).run(ctx, names, migration.StartsStopped)
	}
	step := migration.Run
	if o.dryRun {
		step = migration.Judge
	}
	troubled := 0
	for _, name := range names {
		outcome := step(ctx, name)
		printOutcome(safeOutput(command), name, outcome)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if outcome.Err != nil {
			troubled++
		}
	}
	if troubled > 0 {
		return fmt.Errorf("%d of %d connector(s) had a problem", troubled, len(names))
	}
	return nil
}

func (o *migrateOptions) migration(command *cobra.Command) (migration migrate.Migration, err error) {
	if o.from.address == "" || o.to.address == "" {
		return migration, misused(command, errors.New("give both --from and --to"))
	}
	if o.shadow && o.dryRun || o.lasts != 0 && !o.shadow || o.lasts < 0 {
		return migration, misused(command, errors.New("--for takes a positive time and goes with --shadow, and that not with --dry-run"))
	}
	migration.Operator = &migrate.Operator{}
	if canAsk(command) {
		migration.Operator.Ask = func(question string, secret bool) (string, error) { return ask(command.Context(), question, secret) }
	}
	if migration.Operator.WorkerFile, err = optionalValues(o.workerFile); err != nil {
		return migration, err
	}
	if migration.Operator.Secrets, err = optionalValues(o.secrets); err != nil {
		return migration, err
	}
	kafka, err := optionalValues(o.kafkaFile)
	if err != nil {
		return migration, err
	}
	migration.Operator.Kafka = broker.Properties{}
	if maps.Copy(migration.Operator.Kafka, kafka); o.bootstrap != "" {
		migration.Operator.Kafka["bootstrap.servers"] = o.bootstrap
	}
	if o.shadow && migration.Operator.Kafka["bootstrap.servers"] == "" {
		return migration, misused(command, errors.New("--shadow reads Debezium's topics, so give --bootstrap-server"))
	}
	if migration.From, err = o.from.identify(command); err != nil {
		return migration, err
	}
	if migration.To, err = o.to.identify(command); err != nil {
		return migration, err
	}
	return migration, migration.Check()
}

func (s *migrateSide) identify(command *cobra.Command) (*migrate.Worker, error) {
	api, err := s.access.client(s.address)
	if err != nil {
		return nil, misused(command, err)
	}
	worker, err := migrate.Identify(command.Context(), api)
	return worker, s.access.withRemedy(err)
}

func optionalValues(path string) (config.Values, error) {
	if path == "" {
		return nil, nil
	}
	document, err := config.ReadFile(path)
	return document.Values, err
}

func printOutcome(out io.Writer, name string, outcome migrate.Outcome) {
	fmt.Fprintf(out, "%s: %s\n", name, outcome.Verdict)
	lines := outcome.Notes
	if outcome.Verdict == migrate.Refused && outcome.Err != nil {
		lines = nil // What would have been set is of no use.
	}
	if outcome.Err != nil && !errors.Is(outcome.Err, context.Canceled) {
		lines = append(strings.Split(outcome.Err.Error(), "\n"), lines...)
	}
	for _, line := range lines {
		fmt.Fprintln(out, " ", line)
	}
}
