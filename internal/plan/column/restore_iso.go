package column

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Package time cannot read these spellings: it knows no year past 9999, no 24:00 and no duration of ISO 8601, and
// it drops what is finer than a nanosecond.

func parseDate(_ *plan.Env, value change.Value) (change.Value, error) {
	text := isoScanner{rest: value.Bytes()}
	days := text.date()
	text.skip('Z')
	return newDate(days), text.end()
}

func parseTime(_ *plan.Env, value change.Value) (change.Value, error) {
	text := isoScanner{rest: value.Bytes()}
	clock := text.time()
	text.skip('Z')
	return change.Int(clock), text.end()
}

func parseZonedTime(env *plan.Env, value change.Value) (change.Value, error) {
	text := isoScanner{rest: value.Bytes()}
	return newZonedTime(env, text.time(), text.zone()), text.end()
}

func parseTimestamp(_ *plan.Env, value change.Value) (change.Value, error) {
	switch string(value.Bytes()) {
	case "infinity", latestTimestamp:
		return change.Int(change.Infinity), nil
	case "-infinity", earliestTimestamp:
		return change.Int(change.NegativeInfinity), nil
	}
	text := isoScanner{rest: value.Bytes()}
	days := text.date()
	text.expect('T')
	timestamp, err := moment(days, text.time()-text.zone()*change.Second)
	text.fail(err)
	return timestamp, text.end()
}

func parseInterval(env *plan.Env, value change.Value) (change.Value, error) {
	text := isoScanner{rest: value.Bytes()}
	text.expect('P')
	if len(text.rest) == 0 {
		return value, errMalformed
	}
	parts := duration{years: text.count('Y'), months: text.count('M'), days: text.count('D')}
	if text.skip('T') {
		parts.hours, parts.minutes = text.count('H'), text.count('M')
	}
	if len(text.rest) > 0 {
		sign := text.sign()
		parts.seconds, parts.nanos = sign*text.number(1, longestNumber), sign*text.nanos()
		text.expect('S')
	}
	return newInterval(env, text.span(parts)), text.end()
}

// longestNumber is the most digits that always fit 64 bits.
const longestNumber = 18

// isoScanner reads the parts of ISO 8601 in turn.
type isoScanner struct {
	units
	rest []byte
}

func (s *isoScanner) date() int64 {
	year := s.sign() * s.number(4, longestNumber)
	return s.days(year, s.pairAfter('-'), s.pairAfter('-'))
}

func (s *isoScanner) time() int64 {
	hour, minute := s.number(2, 2), s.pairAfter(':')
	if !s.skip(':') {
		return s.clock(hour, minute, 0, 0)
	}
	return s.clock(hour, minute, s.number(2, 2), s.nanos())
}

// zone returns the seconds east of UTC.
func (s *isoScanner) zone() int64 {
	if s.skip('Z') {
		return 0
	}
	sign := int64(-1)
	if !s.skip('-') {
		sign = 1
		s.expect('+')
	}
	seconds := s.number(2, 2) * 60 * 60
	for _, size := range [...]int64{60, 1} {
		if s.skip(':') {
			seconds += s.within(s.number(2, 2), 0, 59) * size
		}
	}
	return s.offset(sign * seconds)
}

// nanos reads the fraction of a second, if there is one.
func (s *isoScanner) nanos() (nanos int64) {
	if !s.skip('.') {
		return 0
	}
	if !s.atDigit() {
		s.fail(errMalformed)
	}
	for size := int64(100_000_000); s.atDigit(); size /= 10 {
		digit := s.number(1, 1)
		if size == 0 && digit != 0 {
			s.fail(errTooFine)
		}
		nanos += digit * size
	}
	return nanos
}

// count reads a part of a duration, or nothing if the next part has another unit.
func (s *isoScanner) count(unit byte) int64 {
	ahead := *s
	count := ahead.sign() * ahead.number(1, longestNumber)
	if !ahead.skip(unit) {
		return 0
	}
	*s = ahead
	return count
}

func (s *isoScanner) pairAfter(separator byte) int64 {
	s.expect(separator)
	return s.number(2, 2)
}

func (s *isoScanner) sign() int64 {
	if s.skip('-') {
		return -1
	}
	s.skip('+')
	return 1
}

func (s *isoScanner) number(leastDigits, mostDigits int) (number int64) {
	digits := 0
	for ; digits < mostDigits && s.atDigit(); digits++ {
		number, s.rest = number*10+int64(s.rest[0]-'0'), s.rest[1:]
	}
	if digits < leastDigits {
		s.fail(errMalformed)
	}
	return number
}

func (s *isoScanner) atDigit() bool { return len(s.rest) > 0 && s.rest[0]-'0' <= 9 }

func (s *isoScanner) skip(character byte) bool {
	found := len(s.rest) > 0 && s.rest[0] == character
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

func (s *isoScanner) expect(character byte) {
	if !s.skip(character) {
		s.fail(errMalformed)
	}
}

func (s *isoScanner) end() error {
	if len(s.rest) > 0 {
		s.fail(errMalformed)
	}
	return s.err
}
