package couchbase

import (
	"errors"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
)

func TestOnlyALoneSeedsOwnFailureEndsTheWaitForAConnection(t *testing.T) {
	t.Parallel()
	refused := &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	for _, c := range []struct {
		seeds       int
		first, want error
	}{
		{1, errors.New("pipeline has been closed"), nil},
		{1, refused, refused},
		{1, gocbcore.ErrAuthenticationFailure, gocbcore.ErrAuthenticationFailure},
		{2, refused, nil},
	} {
		next := c.first
		failingOnce := func(_ time.Time, _ gocbcore.WaitUntilReadyOptions, done gocbcore.WaitUntilReadyCallback) (op gocbcore.PendingOp, _ error) {
			done(nil, next)
			next = nil
			return op, nil
		}
		settings := Settings{timeout: time.Minute}
		if err := settings.waitUntilReady(t.Context(), failingOnce, c.seeds); !errors.Is(err, c.want) {
			t.Errorf("%d seeds and %q gave %v", c.seeds, c.first, err)
		}
	}
}
