package distance

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestShortestRoundTripDecides(t *testing.T) {
	const ms = time.Millisecond
	for want, trips := range map[Distance][]time.Duration{
		Near:    {30 * ms, 2 * ms, ms / 2},
		Between: {30 * ms, 2 * ms, 30 * ms, 30 * ms, 30 * ms},
		Far:     {30 * ms, 10 * ms, 30 * ms, 30 * ms, 30 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			pings := 0
			got, err := Measure(func() error {
				time.Sleep(trips[pings])
				pings++
				return nil
			})
			if got != want || pings != len(trips) || err != nil {
				t.Errorf("%v gave distance %d after %d pings (%v), want %d", trips, got, pings, err, want)
			}
		})
	}
}

func TestFailedPingIsReported(t *testing.T) {
	if _, err := Measure(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}
