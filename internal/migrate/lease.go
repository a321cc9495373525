package migrate

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// A lease keeps other migrations away from one connector. Kafka Connect's API has no conditional change, so only the
// Rowtide sides can grant it.
type lease struct {
	name, holder string
	grantors     []*Worker
}

func (l *lease) path() string {
	return "/migrations/" + url.PathEscape(l.name) + "?holder=" + l.holder
}

// withLease waits its turn, and then does some work with workers that change nothing once the lease is lost.
func (g Migration) withLease(ctx context.Context, name string, work func(Migration) error) error {
	held := &lease{name: name, holder: uuid.NewString()}
	defer held.release(ctx)
	for _, worker := range []*Worker{g.From, g.To} {
		if err := held.acquire(ctx, worker); err != nil {
			return err
		}
	}
	renewal, cancel := context.WithCancel(ctx)
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for source.Sleep(renewal, rest.LeaseTerm/5) == nil {
			_ = held.renew(renewal) // The next change finds out for itself.
		}
	})
	defer renewer.Wait()
	defer cancel()
	g.From, g.To = g.From.guarded(held.renew), g.To.guarded(held.renew)
	return work(g)
}

func (l *lease) acquire(ctx context.Context, worker *Worker) error {
	if !worker.Rowtide {
		return nil
	}
	l.grantors = append(l.grantors, worker)
	return worker.await(ctx, "another migration of this connector to end", func() (bool, error) {
		err := worker.send(ctx, http.MethodPost, l.path(), nil)
		if client.RefusedWith(err, http.StatusConflict) {
			return false, nil
		}
		return true, err
	})
}

func (l *lease) renew(ctx context.Context) error {
	for _, worker := range l.grantors {
		if err := worker.send(ctx, http.MethodPut, l.path(), nil); err != nil {
			return fault.Transient.Errorf("another migration may have taken over: %w", err)
		}
	}
	return nil
}

func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	for _, worker := range l.grantors {
		_, _ = client.Call[struct{}](ctx, worker.Client, http.MethodDelete, l.path(), nil) // It runs out by itself too.
	}
}
