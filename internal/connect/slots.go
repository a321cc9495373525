package connect

import "github.com/rowtide/rowtide/internal/retention"

// SampledSlots returns the last sample of the servers that this worker's connectors read, from memory.
func (w *Worker) SampledSlots() []retention.Slot { return nil }
