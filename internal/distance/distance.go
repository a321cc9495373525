// Package distance tells how far away a server is, for work that is sized by what a round trip costs.
package distance

import "time"

// Distance is a class of round trips.
type Distance uint8

// The zero Distance has not been measured.
const (
	Near    Distance = iota + 1 // Under a millisecond.
	Between                     // Neither.
	Far                         // Ten milliseconds or more.
)

// Measure times a ping. A busy machine makes one look longer, never shorter, so the shortest of a few counts.
func Measure(ping func() error) (Distance, error) {
	const tries = 5
	found := Far
	for range tries {
		began := time.Now()
		if err := ping(); err != nil {
			return 0, err
		}
		switch trip := time.Since(began); {
		case trip < time.Millisecond:
			return Near, nil
		case trip < 10*time.Millisecond:
			found = Between
		}
	}
	return found, nil
}
