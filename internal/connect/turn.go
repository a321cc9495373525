package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/fault"
)

// turn is a change to one connector that is in progress.
type turn struct {
	over  chan struct{}
	claim string // What the connector will claim if the change succeeds.
}

// change is inTurn for what only the leader does.
func (w *Worker) change(ctx context.Context, name string, apply func(context.Context) error) error {
	return w.inTurn(ctx, name, func(ctx context.Context) error {
		if !w.cluster.State().Leads() {
			return errNotLeader
		}
		return apply(ctx)
	})
}

var errNotLeader = refuse(ErrUnavailable, "Another worker has begun to lead the cluster. Repeat the request.")

// inTurn runs a function once no other change to the connector is in progress here. Its context also ends with the worker.
func (w *Worker) inTurn(ctx context.Context, name string, apply func(context.Context) error) error {
	if err := w.takeTurn(ctx, name); err != nil {
		return err
	}
	defer w.endTurn(name)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.life, cancel)()
	if err := apply(ctx); err != nil {
		return cmp.Or(w.Err(), err)
	}
	return nil
}

// changeExisting is change for a connector that must exist.
func (w *Worker) changeExisting(ctx context.Context, name string, apply func(context.Context, cluster.Connector) error) error {
	return w.change(ctx, name, func(ctx context.Context) error {
		current, err := w.find(name)
		if err != nil {
			return err
		}
		return apply(ctx, current)
	})
}

func (w *Worker) takeTurn(ctx context.Context, name string) error {
	for {
		w.mutex.Lock()
		stopped := w.Err()
		other, taken := w.turns[name]
		if stopped == nil && !taken {
			w.turns[name] = turn{over: make(chan struct{})}
			w.goroutines.Add(1)
		}
		w.mutex.Unlock()
		if stopped != nil || !taken {
			return stopped
		}
		select {
		case <-other.over:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (w *Worker) endTurn(name string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	close(w.turns[name].over)
	delete(w.turns, name)
	w.goroutines.Done()
}

// withServer bounds a call to the cluster, or to wherever offsets are kept.
// A client that hangs up does not interrupt it, which would leave a write in doubt.
func (w *Worker) withServer(call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(w.life, patience)
	defer cancel()
	err := call(ctx)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, connector.ErrInvalidOffsets):
		return refuse(ErrInvalid, "%v", err)
	case errors.Is(err, cluster.ErrNotLeader):
		return errNotLeader
	case fault.ClassOf(err) == fault.Fenced:
		return refuse(ErrConflict, "%v", err)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("no answer from Kafka or the database within %v; repeat the request once it is back: %w", patience, err)
	default:
		return err
	}
}
