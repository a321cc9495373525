package meter

import "time"

const (
	// StepLength is the time that a Step covers.
	StepLength = 2 * time.Second
	// MostSteps is how many a meter keeps.
	MostSteps = 300
	// rateSteps is how many the present rate is taken over.
	rateSteps = 3
)

// NoLag is the lag while no change is on its way. It is less than any other.
const NoLag time.Duration = -1

// Step is a stretch of a pipeline's past.
type Step struct {
	// Events counts those that the sink took, less any that it then failed to commit. So a copy that commits only at its
	// end has a rate while it runs.
	Events int64
	// Lag is the greatest.
	Lag time.Duration
}

// history is a ring of the steps that have ended, and of the present one.
type history struct {
	began time.Time
	// present is the number of the step that has not ended, and settled that of the first with uncommitted events.
	present, settled int64
	ring             [MostSteps + 1]slot
}

type slot struct {
	Step
	uncommitted int64
}

func newHistory(now time.Time) history {
	h := history{began: now}
	for i := range h.ring {
		h.ring[i].Lag = NoLag
	}
	return h
}

func (h *history) at(number int64) *slot {
	size := int64(len(h.ring))
	return &h.ring[(number%size+size)%size]
}

// advance ends the steps before a time. The same changes have waited all through them, or it would have been called.
func (h *history) advance(now time.Time, oldestWaiting func() sourceTime) {
	reached := int64(now.Sub(h.began) / StepLength)
	if reached <= h.present {
		return
	}
	oldest := oldestWaiting()
	for h.present = max(h.present, reached-int64(len(h.ring))); h.present < reached; h.present++ {
		// Counting back from now keeps this right if the wall clock has been set.
		ended := now.Add(time.Duration(h.present+1)*StepLength - now.Sub(h.began))
		h.at(h.present).Lag = max(h.at(h.present).Lag, oldest.ageAt(ended))
		*h.at(h.present + 1) = slot{Step: Step{Lag: NoLag}}
	}
	h.settled = max(h.settled, h.present-MostSteps)
}

func (h *history) write(events int64) {
	h.at(h.present).Events += events
	h.at(h.present).uncommitted += events
}

func (h *history) commit(lag time.Duration) {
	h.at(h.present).Lag = max(h.at(h.present).Lag, lag)
	for number := h.settled; number <= h.present; number++ {
		h.at(number).uncommitted = 0
	}
	h.settled = h.present
}

func (h *history) rollBack() {
	for i := range h.ring {
		h.ring[i].Events, h.ring[i].uncommitted = h.ring[i].Events-h.ring[i].uncommitted, 0
	}
}

// last returns the steps that ended last, oldest first.
func (h *history) last(count int) []Step {
	steps := make([]Step, count)
	for i := range steps {
		steps[i] = h.at(h.present - int64(count-i)).Step
	}
	return steps
}

func (h *history) rate() float64 {
	var events int64
	for number := h.present - rateSteps; number < h.present; number++ {
		events += h.at(number).Events
	}
	return float64(events) / (rateSteps * StepLength).Seconds()
}
