package migrate

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/fault"
)

// state is what a connector or a task is doing.
type state string

const (
	running    state = "RUNNING"
	paused     state = "PAUSED"
	stopped    state = "STOPPED"
	failed     state = "FAILED"
	unassigned state = "UNASSIGNED"
)

type activity struct {
	State state
	Trace string
}

type status struct {
	Connector activity
	Tasks     []activity
}

func (w *Worker) status(ctx context.Context, name string) (status, error) {
	found, err := get[status](ctx, w, client.ConnectorPath(name, "/status"))
	if client.RefusedWith(err, http.StatusNotFound) { // Kafka Connect has none for a while after a connector is created.
		return status{Connector: activity{State: unassigned}}, nil
	}
	return found, err
}

func (s status) parts() []activity { return append([]activity{s.Connector}, s.Tasks...) }

func (s status) has(wanted state) bool {
	return slices.ContainsFunc(s.parts(), func(part activity) bool { return part.State == wanted })
}

// state sums a status up. One that is on its way to a state counts as there.
func (s status) state() state {
	switch {
	case s.Connector.State == stopped || s.Connector.State == unassigned:
		return s.Connector.State
	case s.has(failed):
		return failed
	case s.Connector.State == paused:
		return paused
	default:
		return running
	}
}

func (s status) runs() bool {
	return len(s.Tasks) > 0 && !slices.ContainsFunc(s.parts(), func(part activity) bool { return part.State != running })
}

// cause returns the messages of a trace, without Java's frames.
func (s status) cause() string {
	var messages []string
	for _, part := range s.parts() {
		for line := range strings.Lines(part.Trace) {
			if message := strings.TrimSpace(line); message != "" && line[0] != '\t' && !slices.Contains(messages, message) {
				messages = append(messages, message)
			}
		}
	}
	return strings.Join(messages, "\n")
}

func (w *Worker) awaitStatus(ctx context.Context, name, awaited string, reached func(status) bool) (last status, err error) {
	err = w.await(ctx, awaited, func() (bool, error) {
		var err error
		last, err = w.status(ctx, name)
		return reached(last), err
	})
	return last, err
}

func (w *Worker) control(ctx context.Context, name, command string) error {
	return w.send(ctx, http.MethodPut, client.ConnectorPath(name, "/"+command), nil)
}

// drain pauses a connector of Kafka Connect, which gives a stopping task only a few seconds to have its records
// acknowledged and its offsets stored. A paused one has nothing on its way.
func (w *Worker) drain(ctx context.Context, name string) error {
	current, err := w.status(ctx, name)
	if err != nil || w.Rowtide || current.state() != running {
		return err
	}
	if err := w.control(ctx, name, "pause"); err != nil {
		return err
	}
	_, err = w.awaitStatus(ctx, name, "the connector to pause", func(now status) bool { return !now.has(running) })
	return err
}

// stop returns once no task is left. Kafka Connect lists a task until it has stored its last offsets.
func (w *Worker) stop(ctx context.Context, name string) error {
	if err := w.control(ctx, name, "stop"); err != nil {
		return err
	}
	_, err := w.awaitStatus(ctx, name, "the connector to stop", func(now status) bool {
		return now.Connector.State == stopped && len(now.Tasks) == 0
	})
	return err
}

// enter takes a stopped connector to the state in which one was found.
func (w *Worker) enter(ctx context.Context, name string, found state) error {
	command := "resume"
	switch found {
	case stopped:
		return nil
	case paused:
		command = "pause"
	}
	if err := w.control(ctx, name, command); err != nil {
		return err
	}
	_, err := w.awaitStatus(ctx, name, "the connector to "+command, func(now status) bool {
		return now.state() != stopped && (found == paused || now.state() != paused)
	})
	return err
}

// prove waits until a connector has run for a while without failing.
func (w *Worker) prove(ctx context.Context, name string) error {
	var (
		last     status
		began    string
		advanced bool
		proven   time.Time
	)
	err := w.await(ctx, "the connector to run", func() (done bool, err error) {
		if last, err = w.status(ctx, name); err != nil || !last.runs() {
			proven = time.Time{}
			return last.has(failed), err
		}
		if proven.IsZero() {
			proven, advanced = time.Now().Add(w.pace.idleProof), false
		}
		if offsets, err := w.positions(ctx, name, ""); err == nil && !advanced { // The status will tell of any trouble.
			if began = cmp.Or(began, digest(offsets)); began != digest(offsets) {
				proven, advanced = time.Now().Add(w.pace.proof), true
			}
		}
		return !time.Now().Before(proven), nil
	})
	if last.has(failed) || err != nil && last.cause() != "" {
		return fault.Operator.Errorf("it does not start on %s: %s", w.Label, last.cause())
	}
	return err
}
