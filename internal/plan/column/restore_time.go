package column

import (
	"math"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// timeUnit is what a number counts, in nanoseconds.
type timeUnit int64

const (
	nanosecond  timeUnit = 1
	microsecond timeUnit = 1_000
	millisecond timeUnit = 1_000_000
)

// microsecondDigits is the precision of the canonical forms.
const microsecondDigits = 6

var temporals = map[string]restoration{
	plan.DateName:                        restores(plan.Int32, change.Date, countedDate),
	plan.DebeziumTime + "Date":           restores(plan.Int32, change.Date, countedDate),
	plan.DebeziumTime + "IsoDate":        restores(plan.String, change.Date, parseDate),
	plan.TimeName:                        restores(plan.Int32, change.Time, millisecond.time),
	plan.DebeziumTime + "Time":           restores(plan.Int32, change.Time, millisecond.time),
	plan.DebeziumTime + "MicroTime":      restores(plan.Int64, change.Time, microsecond.time),
	plan.DebeziumTime + "NanoTime":       restores(plan.Int64, change.Time, nanosecond.time),
	plan.DebeziumTime + "IsoTime":        restores(plan.String, change.Time, parseTime),
	plan.DebeziumTime + "ZonedTime":      restores(plan.String, change.ZonedTime, parseZonedTime),
	plan.TimestampName:                   restores(plan.Int64, change.Timestamp, millisecond.timestamp),
	plan.DebeziumTime + "Timestamp":      restores(plan.Int64, change.Timestamp, millisecond.timestamp),
	plan.DebeziumTime + "MicroTimestamp": restores(plan.Int64, change.Timestamp, microsecond.timestamp),
	plan.DebeziumTime + "NanoTimestamp":  restores(plan.Int64, change.Timestamp, nanosecond.timestamp),
	plan.DebeziumTime + "IsoTimestamp":   restores(plan.String, change.Timestamp, parseTimestamp),
	plan.DebeziumTime + "ZonedTimestamp": restores(plan.String, change.ZonedTimestamp, parseTimestamp),
	plan.DebeziumTime + "MicroDuration":  restores(plan.Int64, change.Interval, microsecond.interval),
	plan.DebeziumTime + "NanoDuration":   restores(plan.Int64, change.Interval, nanosecond.interval),
	plan.DebeziumTime + "Interval":       restores(plan.String, change.Interval, parseInterval),
}

func restoreTemporal(schema *plan.Schema, declared change.Declaration) (restoration, bool) {
	restored, found := temporals[schema.Name]
	if !found {
		restored, found = restoreStructured(schema)
	}
	if restored.logical.Kind != change.Date {
		restored.logical.Scale = fractionDigits(declared)
	}
	return restored, found
}

// fractionDigits returns the precision of a type's seconds. MySQL declares it as the length.
func fractionDigits(declared change.Declaration) int {
	switch {
	case declared.HasScale:
		return min(max(declared.Scale, 0), microsecondDigits)
	case declared.Length > 0:
		return min(declared.Length, microsecondDigits)
	default:
		return microsecondDigits
	}
}

// microseconds converts a count. Only one of milliseconds can overflow.
func (u timeUnit) microseconds(count int64) (int64, error) {
	switch {
	case u == microsecond:
		return count, nil
	case u == nanosecond && count%1000 != 0:
		return 0, errTooFine
	case u == nanosecond:
		return count / 1000, nil
	case count > math.MaxInt64/1000 || count < math.MinInt64/1000:
		return 0, errRange
	default:
		return count * 1000, nil
	}
}

func (u timeUnit) time(_ *plan.Env, value change.Value) (change.Value, error) {
	clock, err := u.microseconds(value.Number)
	if clock < -change.LongestTime || clock > change.LongestTime {
		return value, errRange
	}
	return change.Int(clock), err
}

func (u timeUnit) timestamp(_ *plan.Env, value change.Value) (change.Value, error) {
	const millisecondsPerDay = change.Day / 1000
	switch count := value.Number; {
	case value.Infinite():
		return value, nil
	case count == latestMillisecond && u != nanosecond:
		return change.Int(change.Infinity), nil
	case count == earliestMillisecond && u != nanosecond:
		return change.Int(change.NegativeInfinity), nil
	case u == millisecond:
		return moment(count/millisecondsPerDay, count%millisecondsPerDay*1000)
	default:
		microseconds, err := u.microseconds(count)
		return change.Int(microseconds), err
	}
}

func (u timeUnit) interval(env *plan.Env, value change.Value) (change.Value, error) {
	microseconds, err := u.microseconds(value.Number)
	return newInterval(env, change.Span{Microseconds: microseconds}), err
}

func countedDate(_ *plan.Env, value change.Value) (change.Value, error) {
	return newDate(value.Number), nil
}

func newDate(days int64) change.Value {
	switch days {
	case latestDay:
		return change.Int(change.Infinity)
	case earliestDay:
		return change.Int(change.NegativeInfinity)
	default:
		return change.Int(days)
	}
}

// moment returns the timestamp that is some microseconds after, or before, the start of a day.
func moment(days, microseconds int64) (change.Value, error) {
	moreDays, clock := change.Int(microseconds).Timestamp()
	if days += moreDays; days <= change.NegativeInfinity/change.Day {
		return change.Value{}, errRange
	}
	return change.NewTimestamp(days, clock), nil
}

func newZonedTime(env *plan.Env, clock, offsetSeconds int64) change.Value {
	var buffer [4]byte
	return keepValue(env, change.NewZonedTime(buffer[:], clock, int32(offsetSeconds)))
}

func newInterval(env *plan.Env, span change.Span) change.Value {
	var buffer [8]byte
	return keepValue(env, change.NewInterval(buffer[:], span))
}

func keepValue(env *plan.Env, value change.Value) change.Value {
	return change.NewValue(value.Number, env.Keep(append(env.Scratch, value.Bytes()...)).Bytes())
}
