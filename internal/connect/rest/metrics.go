package rest

import "github.com/rowtide/rowtide/internal/metrics"

// figures asks no other worker, since Prometheus scrapes each.
func (a *API) figures() metrics.Figures {
	ready := a.backend.Load()
	if ready == nil {
		return metrics.Figures{}
	}
	figures := metrics.Figures{Ready: ready.worker.Err() == nil, Slots: ready.worker.SampledSlots()}
	for _, summary := range ready.worker.OwnSummaries(metrics.Detail) {
		verifications, _ := ready.worker.Verifications(summary.Name) // One that has just been deleted has none.
		figures.Pipelines = append(figures.Pipelines, metrics.Pipeline{Summary: summary, Verifications: verifications})
	}
	return figures
}
