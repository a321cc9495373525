package cli

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/human"
)

// diagnostics holds the flags of a command that runs pipelines. A level that is set beforehand is the default.
type diagnostics struct{ level, format, profileAddress string }

func (d *diagnostics) declare(command *cobra.Command) {
	command.Flags().StringVar(&d.level, "log-level", cmp.Or(d.level, string(logging.Info)), "DEBUG, INFO, WARN or ERROR")
	command.Flags().StringVar(&d.format, "log-format", "text", "text or json")
	command.Flags().StringVar(&d.profileAddress, "profile-address", os.Getenv(profileVariable),
		"serve Go's profiles at this loopback `host:port`; also $"+profileVariable)
}

// start returns the loggers, and serves profiles until ctx ends if that was asked for.
func (d *diagnostics) start(ctx context.Context, logs io.Writer) (*logging.Loggers, error) {
	level, known := logging.ParseLevel(d.level)
	if !known {
		return nil, usageError("--log-level cannot be %q; it must be DEBUG, INFO, WARN or ERROR", d.level)
	}
	var loggers *logging.Loggers
	switch strings.ToLower(d.format) {
	case "text":
		loggers = logging.New(logs, level)
	case "json":
		loggers = logging.NewJSON(human.Writer(logs), level) // JSON leaves some control codes as they are.
	default:
		return nil, usageError("--log-format cannot be %q; it must be text or json", d.format)
	}
	slog.SetDefault(loggers.Named(connect.LoggerName)) // For the transforms, which are made before any run.
	if d.profileAddress == "" {
		return loggers, nil
	}
	return loggers, serveProfiles(ctx, d.profileAddress, loggers.Named(connect.LoggerName))
}
