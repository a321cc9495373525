package change

import (
	"encoding/binary"
	"math"
)

// The lengths of time, in microseconds.
const (
	Second = 1_000_000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// The Numbers of a date or a timestamp that is later or earlier than any other.
const (
	Infinity         = math.MaxInt64
	NegativeInfinity = math.MinInt64
)

// Infinite reports whether a date or a timestamp is one of the infinities.
func (v Value) Infinite() bool { return v.Number == Infinity || v.Number == NegativeInfinity }

// lastDay is the first day that does not wholly fit in 64 bits of microseconds. It is in the year 294247.
const lastDay = Infinity / Day

// NewTimestamp returns the timestamp at a time of day on a date. PostgreSQL's calendar runs 30 years past what
// Number can count, so in those years Number stands still at the same time on the last day that it can count, and
// Bytes holds the days beyond.
func NewTimestamp(days, clock int64) Value {
	if days < lastDay {
		return Int(days*Day + clock)
	}
	const counted = lastDay - 1
	return NewValue(counted*Day+clock, binary.AppendVarint(nil, days-counted))
}

// Timestamp splits a timestamp that is not infinite into its date and its time of day.
func (v Value) Timestamp() (days, clock int64) {
	days, clock = v.Number/Day, v.Number%Day
	if clock < 0 {
		days, clock = days-1, clock+Day
	}
	beyond, _ := binary.Varint(v.Bytes())
	return days + beyond, clock
}

// NewZonedTime returns a time of day in the zone that is offset seconds east of UTC. It overwrites buffer.
func NewZonedTime(buffer []byte, clock int64, offset int32) Value {
	return NewValue(clock, binary.BigEndian.AppendUint32(buffer[:0], uint32(offset)))
}

// Offset returns the seconds by which a ZonedTime is east of UTC.
func (v Value) Offset() int32 { return int32(binary.BigEndian.Uint32(v.Bytes())) }

// Span is the length of an Interval. Its parts have their own signs, and none converts exactly to another.
type Span struct {
	Months, Days int32
	Microseconds int64
}

// The spans of the infinite intervals.
var (
	Forever         = Span{math.MaxInt32, math.MaxInt32, math.MaxInt64}
	NegativeForever = Span{math.MinInt32, math.MinInt32, math.MinInt64}
)

// NewInterval returns an interval. It overwrites buffer.
func NewInterval(buffer []byte, span Span) Value {
	buffer = binary.BigEndian.AppendUint32(buffer[:0], uint32(span.Months))
	buffer = binary.BigEndian.AppendUint32(buffer, uint32(span.Days))
	return NewValue(span.Microseconds, buffer)
}

// Span reads an Interval.
func (v Value) Span() Span {
	return Span{
		Months:       int32(binary.BigEndian.Uint32(v.Bytes())),
		Days:         int32(binary.BigEndian.Uint32(v.Bytes()[4:])),
		Microseconds: v.Number,
	}
}
