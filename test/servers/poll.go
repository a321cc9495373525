package servers

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	shortestPause = 5 * time.Millisecond
	longestPause  = 200 * time.Millisecond
)

type finalError struct{ error }

// Final marks an error that waiting cannot cure, so that [Poll] gives up at once.
func Final(err error) error { return finalError{err} }

// Poll calls check until it succeeds. Its error tells why check last failed.
func Poll(ctx context.Context, timeout time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var reason error
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		if reason == nil || ctx.Err() == nil { // A check cut short says nothing new.
			reason = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", reason)
		case <-time.After(pause):
		}
	}
}
