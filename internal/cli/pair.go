package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/human"
	"github.com/rowtide/rowtide/internal/state"
)

var endsHelp = `SOURCE is a source connector's file, or a URL:
  postgres://user@host/database    every table; properties may follow, as in ?table.include.list=public.orders
  mysql://, mariadb://             the same
  mongodb://user@host/database     every collection; mongodb+srv:// works too
  couchbase://user@host/bucket     every collection; couchbases:// has TLS
  kafka://host:port/topic[,topic]  Debezium's events, whoever wrote them

SINK is a sink connector's file, or a URL:
` + mirrorsHelp() + `  kafka://host:port[/prefix]                       topics, as a source connector writes them

A URL with no password takes it from $PGPASSWORD or $MYSQL_PWD. URLs and files may hold references such as
${env:NAME} and ${file:PATH:KEY}.`

func mirrorsHelp() string {
	var lines strings.Builder
	for _, class := range connector.SinkClasses() {
		if mirror := class.Mirror; mirror.Parse != nil {
			fmt.Fprintf(&lines, "  %-48s %s\n", mirror.Examples, mirror.Help)
		}
	}
	return lines.String()
}

// pairFlags holds what, beside its arguments, identifies the pipeline that a command is about.
type pairFlags struct {
	name, stateFolder     string
	untilCaughtUp, unwrap bool
}

// declare gives every such command the same flags, so that one word turns a command line into another.
func (f *pairFlags) declare(command *cobra.Command) {
	command.Args = func(command *cobra.Command, ends []string) error {
		if len(ends) < 1 || len(ends) > 2 {
			return misused(command, errors.New("give a source, and at most one sink"))
		}
		return nil
	}
	flags := command.Flags()
	flags.StringVar(&f.name, "name", "", "the pipeline's `name`, instead of one derived from its ends")
	declareStateFolder(command, &f.stateFolder, "the `folder` for positions that no sink can keep")
	flags.BoolVar(&f.untilCaughtUp, "until-caught-up", false, "exit once all that was committed at the start is delivered")
	flags.BoolVar(&f.unwrap, "unwrap-cdc", false, "send each change as its row, without Debezium's envelope")
	flags.Lookup("unwrap-cdc").Hidden = command.Name() != "run"
	flags.Lookup("until-caught-up").Hidden = command.Name() != "run"
}

func declareStateFolder(command *cobra.Command, folder *string, usage string) {
	command.Flags().StringVar(folder, "state-dir", state.DefaultFolder(), usage)
}

// parse reads the ends. The connector is nil if the report has problems.
func (f *pairFlags) parse(command *cobra.Command, ends []string) (*connector.Connector, config.Report) {
	var report config.Report
	read := func(text string) connector.Argument {
		argument, err := readArgument(text)
		if err != nil {
			report.Reject("", "%v", err)
		}
		return argument
	}
	pair := connector.Pair{Source: read(ends[0]), Name: f.name, Output: command.OutOrStdout()}
	if terminalWidth(pair.Output) > 0 { // Elsewhere, events keep Debezium's very bytes.
		pair.Output = human.Writer(pair.Output)
	}
	if len(ends) > 1 {
		pair.Sink = read(ends[1])
	}
	if f.stateFolder != "" {
		var err error
		if pair.StateFolder, err = filepath.Abs(f.stateFolder); err != nil {
			report.Reject("--state-dir", "--state-dir: %v", err)
		}
	}
	if len(report.Problems) > 0 {
		return nil, report
	}
	parsed, report := pair.Parse()
	if parsed != nil {
		parsed.UntilCaughtUp, parsed.Unwraps = f.untilCaughtUp, parsed.Unwraps || f.unwrap
	}
	return parsed, report
}

func readArgument(text string) (connector.Argument, error) {
	if text == "" {
		return connector.Argument{}, errors.New("an argument is empty; give a URL or a connector's file")
	}
	if connector.IsURL(text) {
		return connector.Argument{URL: text}, nil
	}
	document, err := config.ReadFile(text)
	if err != nil {
		return connector.Argument{}, errors.New(withoutPasswords(err.Error(), []string{text}))
	}
	path, err := filepath.Abs(text)
	return connector.Argument{Path: path, Values: document.Values}, err
}

// removal returns the command line that removes the pipeline, with any password masked.
func (f *pairFlags) removal(command *cobra.Command, ends []string) string {
	words := []string{"rowtide", "remove"}
	for _, end := range ends {
		words = append(words, shellWord(config.MaskURL(end)))
	}
	for _, name := range []string{"name", "state-dir"} {
		if flag := command.Flag(name); flag.Changed {
			words = append(words, "--"+name, shellWord(flag.Value.String()))
		}
	}
	return strings.Join(words, " ")
}
