package source

import (
	"context"
	"time"
)

type pulseKey struct{}

// WithPulse returns a context under which a Read reports that it is alive, and for how long it then means to rest.
func WithPulse(ctx context.Context, heard func(rest time.Duration)) context.Context {
	return context.WithValue(ctx, pulseKey{}, heard)
}

// Pulse says that the server has just answered on the connection that changes come by. A Read that has no changes to send
// calls it every few seconds, or is taken for stalled.
func Pulse(ctx context.Context) { announceRest(ctx, 0) }

// Delay is a Sleep that the user has asked for, and so is no stall.
func Delay(ctx context.Context, duration time.Duration) error {
	announceRest(ctx, duration)
	return Sleep(ctx, duration)
}

func announceRest(ctx context.Context, rest time.Duration) {
	if heard, listens := ctx.Value(pulseKey{}).(func(time.Duration)); listens {
		heard(rest)
	}
}
