package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/migrate"
	"github.com/rowtide/rowtide/internal/migrate/shadow"
)

// shadowProgressInterval is how often a shadow says that it is comparing.
const shadowProgressInterval = 30 * time.Second

var errShadowDiffers = errors.New("the records differ")

// shadows runs some connectors beside Debezium.
type shadows struct {
	migration migrate.Migration
	// lasts is zero if they run until they are interrupted.
	lasts  time.Duration
	output io.Writer

	printing sync.Mutex
}

// run passes over the connectors that cannot have a shadow, unless they were asked for by name.
func (s *shadows) run(ctx context.Context, names []string, named bool) error {
	trials, undecided := map[string]shadow.Trial{}, false
	for _, name := range names {
		trial, err := s.migration.Shadow(ctx, name)
		if err != nil {
			s.say(name, "has no shadow: %v", err)
			undecided = undecided || named || !errors.Is(err, connector.ErrNoRehearsal)
			continue
		}
		trials[name] = trial
	}
	if s.lasts > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.lasts)
		defer cancel()
	}
	verdicts := make(chan error)
	for name, trial := range trials {
		go func() { verdicts <- s.runOne(ctx, name, trial) }()
	}
	differs := false
	for range trials {
		verdict := <-verdicts
		differs, undecided = differs || errors.Is(verdict, errShadowDiffers), undecided || verdict != nil
	}
	switch {
	case differs:
		return errShadowDiffers
	case undecided || len(trials) == 0:
		return errors.New("could not tell whether Rowtide's records equal Debezium's")
	default:
		return nil
	}
}

func (s *shadows) runOne(ctx context.Context, name string, trial shadow.Trial) error {
	var told time.Time
	trial.Progress = func(compared int) {
		if compared > 0 && ctx.Err() == nil && time.Since(told) >= shadowProgressInterval {
			told = time.Now()
			s.say(name, "%d records compared so far", compared)
		}
	}
	s.say(name, "the shadow is starting; Ctrl-C ends it with a verdict")
	report, err := trial.Run(ctx)
	for _, difference := range report.Differences {
		s.say(name, "%s", difference)
	}
	if err != nil {
		s.say(name, "the shadow failed after %d records: %v", report.Compared, err)
	}
	if report.Unanswered > 0 {
		s.say(name, "Debezium has written nothing for the shadow's last %d records, such as those of topic %s; it is behind or not running",
			report.Unanswered, report.UnansweredTopic)
	}
	switch {
	case len(report.Differences) > 0:
		return errShadowDiffers
	case err != nil || report.Unanswered > 0:
		return errUndecided
	case report.Compared == 0:
		s.say(name, "no record was compared; run the shadow while the captured tables change")
		return errUndecided
	default:
		s.say(name, "no difference in %d records", report.Compared)
		return nil
	}
}

func (s *shadows) say(name, format string, arguments ...any) {
	s.printing.Lock()
	defer s.printing.Unlock()
	fmt.Fprintf(s.output, "%s: %s\n", name, fmt.Sprintf(format, arguments...))
}
