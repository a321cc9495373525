package main

import (
	"maps"
	"slices"
	"time"
)

// A metric is something that a run measures. It is also its heading, and its key in the results.
type metric string

const (
	throughput    metric = "events/s"
	elapsed       metric = "ms"
	medianLatency metric = "median ms"
	tailLatency   metric = "p99 ms"
	idleCPU       metric = "idle CPU ms/s"
	peakMemory    metric = "peak MiB"

	// CPU time an event, in the contestant and in the servers on either side of it.
	workerCPU metric = "CPU µs"
	sourceCPU metric = "source CPU µs"
	sinkCPU   metric = "sink CPU µs"
)

// figures are what one run measured.
type figures map[metric]float64

// sampleInterval is how often the clock looks at a destination.
const sampleInterval = 10 * time.Millisecond

// A process is a program whose usage can be read.
type process interface {
	CPUTime() (time.Duration, error)
	PeakMemory() (int64, error)
}

// A stopwatch times a run, and the processes that take part in it.
type stopwatch struct {
	began    time.Time
	events   float64
	accounts map[metric]account
	// weighed is the process whose peak memory counts, or nil.
	weighed process
	latest  figures
}

type account struct {
	process process
	opening time.Duration
}

// startWatch starts timing so many events between two servers, of which either may be nil.
func startWatch(events int, source, sink process) *stopwatch {
	w := &stopwatch{events: float64(events), accounts: map[metric]account{}, latest: figures{}}
	w.follow(sourceCPU, source)
	w.follow(sinkCPU, sink)
	w.began = time.Now()
	return w
}

func (w *stopwatch) follow(m metric, p process) {
	if p == nil {
		return
	}
	if spent, err := p.CPUTime(); err == nil {
		w.accounts[m] = account{p, spent}
	}
}

// lap returns the figures of a run that ends now. A process that has exited keeps those of the last lap.
func (w *stopwatch) lap() figures {
	taken := time.Since(w.began)
	w.latest[elapsed], w.latest[throughput] = milliseconds(taken), w.events/taken.Seconds()
	for m, a := range w.accounts {
		if spent, err := a.process.CPUTime(); err == nil {
			w.latest[m] = float64((spent - a.opening).Microseconds()) / w.events
		}
	}
	if w.weighed != nil {
		if peak, err := w.weighed.PeakMemory(); err == nil {
			w.latest[peakMemory] = float64(peak) / (1 << 20)
		}
	}
	return maps.Clone(w.latest)
}

// withDelays adds the median and the 99th percentile of some delays.
func (f figures) withDelays(delays []time.Duration) figures {
	slices.Sort(delays)
	f[medianLatency] = milliseconds(delays[len(delays)/2])
	f[tailLatency] = milliseconds(delays[len(delays)*99/100])
	return f
}

func milliseconds(duration time.Duration) float64 { return duration.Seconds() * 1000 }
