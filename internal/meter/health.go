package meter

// Health says in one word whether changes get through.
type Health string

// The healths. A Meter tells the first five apart; the rest are for whoever knows that a pipeline does not run.
const (
	Flowing    Health = "flowing"  // Changes were committed lately.
	Idle       Health = "idle"     // The source is in touch, and has nothing to deliver.
	Copying    Health = "copying"  // Tables are being copied.
	Stalled    Health = "stalled"  // It runs with no error, and yet what should move does not.
	Retrying   Health = "retrying" // It is waiting out an outage.
	Failed     Health = "failed"
	Paused     Health = "paused"
	Stopped    Health = "stopped"
	Unassigned Health = "unassigned" // No worker runs it, or the one that should does not answer.
)

// Healths lists them all, from the best to the worst.
var Healths = []Health{Stopped, Paused, Idle, Flowing, Copying, Unassigned, Retrying, Stalled, Failed}

// Unwell reports whether changes are held up although nobody asked for that.
func (h Health) Unwell() bool { return h == Unassigned || h == Retrying || h == Stalled || h == Failed }
