package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rowtide/rowtide/internal/meter"
)

const prefix = "rowtide_"

// family is the series that share a name.
type family struct {
	description *prometheus.Desc
	kind        prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(prefix+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{prometheus.NewDesc(prefix+name, help, labels, nil), prometheus.CounterValue}
}

// subject puts out series whose first labels are the same.
type subject struct {
	out    chan<- prometheus.Metric
	labels []string
}

// about takes labels that a user or a server has chosen.
func (s subject) about(labels ...string) subject {
	s.labels = slices.Clip(s.labels)
	for _, label := range labels {
		s.labels = append(s.labels, meter.ValidName(label))
	}
	return s
}

func (s subject) put(of family, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(of.description, of.kind, value, slices.Concat(s.labels, labels)...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(of.description, err)
	}
	s.out <- metric
}

// putChoice gives every choice a series, so that none goes stale when the choice changes.
func putChoice[Choice ~string](s subject, of family, chosen Choice, choices ...Choice) {
	for _, choice := range choices {
		s.put(of, oneIf(choice == chosen), string(choice))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
