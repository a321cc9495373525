package connector

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
)

// checkTimeout leaves time to reply before Connect's clients give up.
const checkTimeout = 25 * time.Second

// Validate checks a config against its declarations and, if it passes, against the servers that it names. It changes
// nothing there.
func (d *Defaults) Validate(ctx context.Context, values config.Values) config.Report {
	connector, report := d.Parse(values)
	if connector == nil {
		return report
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()

	ends := connector.Task(Observer{Log: slog.New(slog.DiscardHandler)}).pipeline
	var atSource, atSink fault.Problems
	var checks sync.WaitGroup
	checks.Go(func() { atSource = look(ctx, ends.Source.Check, "database.hostname", "the database") })
	checks.Go(func() { atSink = look(ctx, ends.Sink.Check, "bootstrap.servers", "Kafka") })
	checks.Wait()

	report.Secrets = connector.secrets
	report.Add(atSource...)
	report.Add(atSink...)
	return report
}

// look runs a check. Not being able to look is a problem with the property that holds the server's address.
func look(ctx context.Context, check func(context.Context) (fault.Problems, error), address, server string) fault.Problems {
	var problems fault.Problems
	err := fault.Contain(func() (err error) {
		problems, err = check(ctx)
		return err
	})
	if err != nil {
		problems = append(problems, fault.Problem{
			Property: address,
			Message:  fmt.Sprintf("%s at %s cannot be checked: %v", server, address, err),
		})
	}
	return problems
}
