package main

import "testing"

func TestRatiosAboveOneFavourRowtide(t *testing.T) {
	got := table(scenario{name: "backlog", timed: "until caught up", count: 1000}, []result{
		{"tuned", figures{throughput: 50_000, cpuPerEvent: 24, startTime: 100}},
		{rowtide, figures{throughput: 200_000, cpuPerEvent: 3, startTime: 200}},
	})
	const want = `
backlog, 1000 events: until caught up
                    events/s   CPU µs/event   start ms
            tuned      50000           24.0        100
          rowtide     200000            3.0        200
   ratio to tuned      4.00x          8.00x      0.50x

`
	if got != want {
		t.Errorf("got:%s\nwant:%s", got, want)
	}
}
