package retention

import "time"

const (
	trendSpan = 5 * time.Minute
	// trendStep bounds the points that are kept, however often a slot is sampled.
	trendStep = 10 * time.Second
	// LeastSpan is how far apart two samples have to be to give a growth.
	LeastSpan = time.Second
)

// trend is a slot's recent sizes, oldest first.
type trend []point

type point struct {
	at    time.Time
	bytes int64
}

// extended returns the trend with a further size, and the growth in bytes a second if that can be told yet.
func (t trend) extended(next point) (trend, *int64) {
	for len(t) > 1 && next.at.Sub(t[1].at) >= trendSpan {
		t = t[1:]
	}
	if len(t) == 0 || next.at.Sub(t[len(t)-1].at) >= trendStep {
		t = append(t, next)
	}
	span := next.at.Sub(t[0].at)
	if span < LeastSpan {
		return t, nil
	}
	return t, new(int64(float64(next.bytes-t[0].bytes) / span.Seconds()))
}
