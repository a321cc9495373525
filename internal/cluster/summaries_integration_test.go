//go:build integration

package cluster_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/test/servers"
)

func TestSummaryJoinsTheSharesOfASink(t *testing.T) {
	f := newFleet(t, servers.SharedKafka(t).Address())
	a, b := f.start("a"), f.start("b")
	servers.Must(t, a.Create(t.Context(), "sink", config.Values{"connector.class": "JdbcSink", "tasks.max": "2"}, cluster.Running))
	runs := f.awaitRuns("sink", 2)
	f.expect(a, "sink", "RUNNING a", "RUNNING b")
	summarize := func(silence error) connect.Summary {
		summaries, err := a.Summaries(t.Context(), connect.Question{}, func(context.Context, string) (connect.Measures, error) {
			if silence != nil {
				return connect.Measures{}, silence
			}
			return b.Measure(connect.Question{}), nil
		})
		servers.Must(t, err)
		return summaries[0]
	}
	for _, run := range runs {
		run.Meter.Outage(errors.New("refused"))
		run.Meter.Outage(nil)
	}
	if got := summarize(nil); got.Health != meter.Idle || got.Retries != 2 || !slices.Equal(got.Workers, []string{"a", "b"}) {
		t.Errorf("the whole is %+v", got)
	}
	if got := a.OwnSummaries(meter.Detail{})[0]; got.Retries != 1 {
		t.Errorf("one worker's share is %+v", got)
	}
	if got := summarize(errors.New("timeout")); got.Health != meter.Unassigned || !strings.Contains(got.Problem.Message, "b, does not answer") {
		t.Errorf("with a silent worker it is %s: %v", got.Health, got.Problem)
	}

	for _, run := range runs {
		if run.Share.Index == 1 {
			run.Outcome <- fault.BadRecord.Errorf("no such column")
		}
	}
	f.expect(a, "sink", "RUNNING a", "FAILED b")
	if got := summarize(nil); got.State != connect.Failed || got.Health != meter.Failed || got.Problem.Class != fault.BadRecord {
		t.Errorf("with a failed share it is %s and %s: %v", got.State, got.Health, got.Problem)
	}
}
