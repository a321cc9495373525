package connector

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
)

// tolerance is what a pipeline from a database does about a record that cannot be transformed or converted. A source
// that reads Kafka has settings of its own.
type tolerance struct{ skips, logsEach bool }

// properties may be applied to the configs of both ends, of which either can ask for more.
func (t *tolerance) properties() config.Declarations {
	amount := config.Named(config.As("none", false), config.As("all", true))
	return config.Declarations{{Title: "Bad records", Properties: []config.Property{{
		Name: "errors.tolerance", Default: "none", Importance: config.Medium,
		Value: amount.Then(func(all bool) { t.skips = t.skips || all }),
		Help:  "With `all`, a record that cannot be transformed or converted is skipped, and counted in the status.",
	}, {
		Name: "errors.log.enable", Default: "false",
		Value: config.Bool.Then(func(each bool) { t.logsEach = t.logsEach || each }),
		Help:  "Logs every skipped record. Otherwise the first 100 are logged, and then every 1,000th.",
	}}}}
}

// skipper takes the records that a task leaves out.
type skipper struct {
	tolerance
	log *slog.Logger
	// deadLetters, if set, does its own logging and counting.
	deadLetters sink.DeadLetters
	running     context.Context

	mutex sync.Mutex
	count int
	last  string
}

func (s *skipper) skip(env *plan.Env, cause error) error {
	if s.deadLetters != nil {
		return s.deadLetters(s.running, env.Change.Record(), cause)
	}
	const loggedAtFirst, loggedEvery = 100, 1000
	record := env.Batch.Describe(env.Change)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.count++
	s.last = fmt.Sprintf("%s: %v", record, cause)
	if s.logsEach || s.count <= loggedAtFirst || s.count%loggedEvery == 0 {
		s.log.Warn("bad record skipped", "record", record, "cause", cause, "count", s.count)
	}
	return nil
}

func (s *skipper) warnings() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d bad record(s) skipped; the last was %s", s.count, s.last)}
}
