//go:build integration

package replica

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

// A replica is a new source, a new target, and a route between them that has not started.
type replica struct {
	route
	t      *testing.T
	source *servers.Database
	target *target
}

func newMirrored(t *testing.T, d dialect) (*replica, *mirror) {
	t.Helper()
	return mirrorOf(t, servers.SharedPostgres(t).NewDatabase(t), d)
}

func mirrorOf(t *testing.T, source *servers.Database, d dialect) (*replica, *mirror) {
	t.Helper()
	target := newTarget(t, d)
	route := &mirror{t: t, source: source.URL(), sink: target.url}
	return &replica{route: route, t: t, source: source, target: target}, route
}

func newRelayed(t *testing.T, d dialect) (*replica, *relay) {
	t.Helper()
	source, target := servers.SharedPostgres(t).NewDatabase(t), newTarget(t, d)
	route := newRelay(t, source, target)
	return &replica{route: route, t: t, source: source, target: target}, route
}

// eachMirror runs a parallel subtest for each dialect, fed directly.
func eachMirror(t *testing.T, test func(*testing.T, *replica), except ...dialect) {
	t.Helper()
	eachDialect(t, func(t *testing.T, d dialect) {
		r, _ := newMirrored(t, d)
		test(t, r)
	}, except...)
}

// eachReplica runs a parallel subtest for each dialect on each route.
func eachReplica(t *testing.T, test func(*testing.T, *replica), except ...dialect) {
	t.Helper()
	t.Parallel()
	t.Run("direct", func(t *testing.T) { eachMirror(t, test, except...) })
	t.Run("kafka", func(t *testing.T) {
		eachDialect(t, func(t *testing.T, d dialect) {
			r, _ := newRelayed(t, d)
			test(t, r)
		}, except...)
	})
}

// exec runs a script on the source.
func (r *replica) exec(script string) {
	r.t.Helper()
	r.source.Exec(r.t, script)
}

// begin sets the source up, starts the route and waits for the first copy.
func (r *replica) begin(script string) {
	r.t.Helper()
	r.exec(script)
	r.start()
	r.awaitEqual()
}

// follow changes the source under a running route, and waits for the target to match.
func (r *replica) follow(script string) {
	r.t.Helper()
	r.exec(script)
	r.awaitEqual()
}

// lag changes the source while the route is stopped, so that the changes arrive together.
func (r *replica) lag(script string) {
	r.t.Helper()
	r.stop()
	r.exec(script)
	r.start()
}

// await waits for check to succeed, but not for a route that has failed.
func (r *replica) await(check func(context.Context) error) {
	r.t.Helper()
	servers.Eventually(r.t, func(ctx context.Context) error {
		err := check(ctx)
		if cause := r.failure(ctx); cause != "" {
			return servers.Final(errors.Join(errors.New(cause), err))
		}
		return err
	})
}

func (r *replica) awaitEqual() {
	r.t.Helper()
	r.await(func(ctx context.Context) error { return compare(ctx, r.source, r.target) })
}

// awaitAbove waits until a query on the target gives more than a number.
func (r *replica) awaitAbove(query string, floor int64) {
	r.t.Helper()
	r.await(func(ctx context.Context) error {
		var reached int64
		err := r.target.pool.QueryRowContext(ctx, query).Scan(&reached)
		if err == nil && reached <= floor {
			return fmt.Errorf("%s gives %d, want more than %d", query, reached, floor)
		}
		return err
	})
}

// awaitFailure waits until the route stops by itself, and returns why.
func (r *replica) awaitFailure() (cause string) {
	r.t.Helper()
	servers.Eventually(r.t, func(ctx context.Context) error {
		if cause = r.failure(ctx); cause == "" {
			return errors.New("the pipeline has not stopped")
		}
		return nil
	})
	r.t.Log(cause)
	return cause
}

var remedyPattern = regexp.MustCompile(`run: (.+)`)

// remedy returns the first SQL that a message recommends.
func remedy(t *testing.T, message string) string {
	t.Helper()
	found := remedyPattern.FindStringSubmatch(message)
	if found == nil {
		t.Fatalf("the message has no SQL to run: %s", message)
	}
	return found[1]
}
