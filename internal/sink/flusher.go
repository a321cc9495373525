package sink

import "github.com/rowtide/rowtide/internal/fault"

// Flusher runs a writer's flushes on another goroutine, one at a time, so that the next buffer fills meanwhile.
type Flusher struct {
	done    chan struct{}
	outcome error
}

// Start begins a flush. Wait must have followed the one before.
func (f *Flusher) Start(flush func() error) {
	f.done = make(chan struct{})
	go func() {
		defer close(f.done)
		f.outcome = fault.Contain(flush)
	}()
}

// Started reports whether there is a flush that Wait has yet to follow.
func (f *Flusher) Started() bool { return f.done != nil }

// Done is closed when that flush ends.
func (f *Flusher) Done() <-chan struct{} { return f.done }

// Wait returns the outcome of that flush, or nil at once if there is none.
func (f *Flusher) Wait() error {
	if !f.Started() {
		return nil
	}
	<-f.done
	f.done = nil
	return f.outcome
}
