// Package metrics presents meters, slots and verifications to Prometheus. It keeps nothing: each scrape asks for the present
// figures, so a connector that has gone leaves no series behind.
package metrics

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/retention"
)

// Detail is what a scrape needs of a meter.
var Detail = meter.Detail{Tables: true}

// Figures is all that one process has to tell.
type Figures struct {
	// Ready is set once the process runs its pipelines.
	Ready     bool
	Pipelines []Pipeline
	Slots     []retention.Slot
}

// Pipeline is this process's share of one.
type Pipeline struct {
	connect.Summary
	Verifications connect.Verifications
}

// Handler serves the figures that a function gives, and those of the build and of Go's runtime.
func Handler(version, commit string, gather func() Figures) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector{version, commit, gather}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

var (
	buildInfo = gauge("build_info", "Always 1. Its labels identify the build.", "version", "commit", "go_version")
	ready     = gauge("ready", "1 once the process has started and runs its pipelines.")
)

type collector struct {
	version, commit string
	gather          func() Figures
}

// Describe gives nothing, which lets the series differ from one scrape to the next.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	figures, whole := c.gather(), subject{out: out}
	whole.put(buildInfo, 1, c.version, c.commit, runtime.Version())
	whole.put(ready, oneIf(figures.Ready))
	for _, pipeline := range figures.Pipelines {
		whole.about(pipeline.Name).putPipeline(pipeline)
	}
	for _, slot := range figures.Slots {
		whole.putSlot(slot)
	}
}
