package connect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/retention"
)

// Summary is how a connector is doing.
type Summary struct {
	Name, Class string
	connector.Outline
	// State is that of the share whose health is the worst.
	State             State
	Workers, Warnings []string
	meter.Reading
	// Slot is nil if the source has none, or it has not been sampled.
	Slot *retention.Slot
}

// answer is a worker's measures, or the reason why it gave none.
type answer struct {
	Measures
	err error
}

// Summaries describes connectors over all of their shares, sorted by name. The function asks the worker at a URL to Measure.
func (w *Worker) Summaries(
	ctx context.Context, question Question, ask func(ctx context.Context, url string) (Measures, error),
) ([]Summary, error) {
	state := w.cluster.State()
	if question.Connector != "" {
		if _, err := findIn(state, question.Connector); err != nil {
			return nil, err
		}
	}
	asked := sortedConnectors(state, question)
	answers := map[string]*answer{state.Self.Run: {Measures: w.Measure(question)}}
	var asking sync.WaitGroup
	for _, member := range state.Members {
		owns := func(placed cluster.Connector) bool { return slices.Contains(placed.Owners, member.Run) }
		if member.Run != state.Self.Run && state.Adrift() == nil && slices.ContainsFunc(asked, owns) {
			given := &answer{}
			answers[member.Run] = given
			asking.Go(func() { given.Measures, given.err = ask(ctx, member.URL) })
		}
	}
	asking.Wait()

	summaries := make([]Summary, len(asked))
	for i, placed := range asked {
		summaries[i] = w.summarize(state, placed, placed.Owners, answers, question.Detail)
	}
	return summaries, nil
}

// OwnSummaries describes only this worker's shares, so that those of all workers add up. The leader adds the connectors that
// have no owner.
func (w *Worker) OwnSummaries(detail meter.Detail) (summaries []Summary) {
	state, question := w.cluster.State(), Question{Detail: detail}
	answers := map[string]*answer{state.Self.Run: {Measures: w.Measure(question)}}
	for _, placed := range sortedConnectors(state, question) {
		if shareIn(state, placed) >= 0 {
			summaries = append(summaries, w.summarize(state, placed, []string{state.Self.Run}, answers, detail))
		} else if len(placed.Owners) == 0 && state.Leads() {
			summaries = append(summaries, w.summarize(state, placed, nil, answers, detail))
		}
	}
	return summaries
}

func sortedConnectors(state *cluster.State, question Question) (found []cluster.Connector) {
	for _, name := range slices.Sorted(maps.Keys(state.Connectors)) {
		if question.covers(name) {
			found = append(found, state.Connectors[name])
		}
	}
	return found
}

// summarize merges the shares of some of a connector's owners.
func (w *Worker) summarize(
	state *cluster.State, placed cluster.Connector, runs []string, answers map[string]*answer, detail meter.Detail,
) Summary {
	summary := Summary{Name: placed.Name, Class: connector.ClassOf(placed.Config), Outline: w.outlines.of(placed), Reading: meter.Blank(detail)}
	_, statuses := w.statuses(state, placed)
	if len(runs) == 0 {
		summary.State, summary.Reading = statuses[0].State, withStatus(summary.Reading, statuses[0], nil)
		return summary
	}
	summary.Health = meter.Healths[0]
	for _, run := range runs {
		status, given := statuses[slices.Index(placed.Owners, run)%len(statuses)], answers[run]
		if given == nil {
			given = &answer{}
		}
		reading, found := given.Readings[placed.Name]
		if !found {
			reading = meter.Blank(detail)
		}
		reading = withStatus(reading, status, given.err)
		if summary.State == "" || reading.Health.WorseThan(summary.Health) {
			summary.State = status.State
		}
		summary.Merge(reading)
		if summary.Slot == nil {
			summary.Slot = given.Slots[placed.Name]
		}
		if status.Worker != "" {
			summary.Workers = append(summary.Workers, status.Worker)
		}
		summary.Warnings = append(summary.Warnings, status.Warnings...)
	}
	slices.Sort(summary.Warnings)
	summary.Warnings = slices.Compact(summary.Warnings)
	return summary
}

// withStatus makes a reading agree with Connect's status, which is known even if the share's worker has not answered.
func withStatus(reading meter.Reading, status Status, silence error) meter.Reading {
	unwell := func(health meter.Health, class fault.Class, message string) {
		if reading.Health != health {
			reading.Health, reading.Problem = health, &meter.Problem{Class: class, Message: message}
		}
	}
	switch {
	case status.State == Paused:
		reading.Health, reading.Problem, reading.Lag = meter.Paused, nil, meter.NoLag
	case status.State == Stopped:
		reading.Health, reading.Problem, reading.Lag = meter.Stopped, nil, meter.NoLag
	case status.State == Failed:
		unwell(meter.Failed, fault.Operator, status.Trace)
	case status.State == Restarting:
		unwell(meter.Retrying, fault.Transient, status.Trace)
	case status.State == Unassigned && status.Trace != "":
		unwell(meter.Unassigned, fault.Operator, status.Trace)
	case status.State == Unassigned:
		unwell(meter.Unassigned, fault.Transient, "it is moving to a worker that has yet to start it; if that lasts, look at the workers' logs")
	case silence != nil:
		unwell(meter.Unassigned, fault.Transient, fmt.Sprintf("its worker, %s, does not answer this one: %v; if that worker is well, "+
			"check its listeners and rest.advertised.host.name", status.Worker, silence))
	}
	return reading
}
