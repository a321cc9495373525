package fault

import (
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Contain runs work and returns a panic in it as an error, so that a bug stops one connector and not all of them.
func Contain(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in Rowtide stopped the connector: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// Group is an errgroup.Group whose goroutines contain their panics.
type Group struct{ *errgroup.Group }

// NewGroup returns a group, and a context that ends at its first error.
func NewGroup(ctx context.Context) (Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return Group{group}, ctx
}

// Go runs work on a new goroutine.
func (g Group) Go(work func() error) { g.Group.Go(func() error { return Contain(work) }) }
