package postgres

import "time"

// ReadInStretches has any backlog read through SQL, so many bytes of log at a time.
func (s *Source) ReadInStretches(size LSN, patience time.Duration) {
	s.stretches = stretchLimits{
		least: 1, most: size, span: 1 << 40, transaction: 1 << 40, patience: patience, building: patience, review: 50 * time.Millisecond,
	}
}
