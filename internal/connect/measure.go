package connect

import (
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/retention"
)

// Question asks about one connector, or with no name about all.
type Question struct {
	Connector string
	meter.Detail
}

func (q Question) covers(name string) bool { return q.Connector == "" || q.Connector == name }

// Measures is what only the worker that holds a share knows of it, by connector.
type Measures struct {
	Readings map[string]meter.Reading
	Slots    map[string]*retention.Slot
}

// Measure answers for this worker's shares.
func (w *Worker) Measure(question Question) Measures {
	measures := Measures{map[string]meter.Reading{}, map[string]*retention.Slot{}}
	for name, gauge := range w.gauges(question) {
		measures.Readings[name] = gauge.Reading(question.Detail)
	}
	for _, slot := range w.SampledSlots() {
		if slot.Connector != "" && question.covers(slot.Connector) {
			measures.Slots[slot.Connector] = &slot
		}
	}
	return measures
}

type gauge interface {
	Reading(meter.Detail) meter.Reading
}

// gauges prefers a pipeline to its meter, since it also knows of its copies.
func (w *Worker) gauges(question Question) map[string]gauge {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	found := map[string]gauge{}
	for name, own := range w.meters {
		if !question.covers(name) {
			continue
		}
		found[name] = own
		if held := w.held[name]; held != nil && held.task.loaded() != nil {
			found[name] = held.task.loaded()
		}
	}
	return found
}

// resetMeter readies a connector's meter for a new holding. The caller has the mutex.
func (w *Worker) resetMeter(name string) {
	if w.meters[name] == nil {
		w.meters[name] = meter.New()
	}
	w.meters[name].Reset()
}
