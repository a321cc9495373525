package column

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// structured returns the form for time.precision.mode=structured, which has a field for each unit.
func (p planner) structured(logical change.Type) form {
	precision := p.precision()
	special := part{"specialValue", optional(plain(plan.String, specialValue))}
	whole := func(value change.Value) int64 { return value.Number }
	timestamp := slices.Concat(calendarParts(change.Timestamp),
		clockParts(func(value change.Value) int64 { return readingOf(change.Timestamp, value).Clock }))

	switch logical.Kind {
	case change.Date:
		return structure("Date", calendarParts(change.Date), special)
	case change.Time:
		return structure("Time", clockParts(whole), precision)
	case change.ZonedTime:
		offset := unit("offsetSeconds", plan.Int32, func(value change.Value) int64 { return int64(value.Offset()) })
		return structure("ZonedTime", clockParts(whole), offset, precision)
	case change.Timestamp:
		return structure("Timestamp", timestamp, special, precision)
	case change.ZonedTimestamp:
		inZone := func(zone plan.Func) form {
			offset := unit("offsetSeconds", plan.Int32, func(change.Value) int64 { return 0 })
			zoneID := part{"zoneId", optional(plain(plan.String, ifFinite(zone)))}
			return structure("ZonedTimestamp", timestamp, offset, zoneID, special, precision)
		}
		shown := inZone(constant(change.String("Z")))
		shown.zero = inZone(none).of(plan.Const(zero(logical)))
		return shown
	default:
		shown := structure("Duration", spanParts(change.Value.Span), precision)
		refuse := p.refusal(logical, "which has too many hours for time.precision.mode=structured; choose another mode")
		shown.convert = p.finiteInterval(logical, func(env *plan.Env, value change.Value) change.Value {
			if hours := value.Number / change.Hour; hours != int64(int32(hours)) {
				return refuse(env, value)
			}
			return value
		})
		return shown
	}
}

// precision gives the digits of a fraction of a second, which MySQL declares as the length.
func (p planner) precision() part {
	declared := p.column.Declared
	digits := change.Int(int64(declared.Scale))
	if p.table.FromMySQL() {
		if digits = change.Int(int64(declared.Length)); declared.Length < 0 {
			digits = change.Value{}
		}
	}
	return part{"precision", optional(plain(plan.Int32, constant(digits)))}
}

func structure(name string, units []part, others ...part) form {
	return record(plan.DebeziumTime+"Structured"+name, "", slices.Concat(units, others)...)
}

// reading is one number that a value holds.
type reading func(change.Value) int64

func unit(name string, shown plan.Type, read reading) part {
	convert := func(_ *plan.Env, value change.Value) change.Value { return change.Int(read(value)) }
	return part{name, optional(plain(shown, ifFinite(convert)))}
}

func ifFinite(convert plan.Func) plan.Func {
	return func(env *plan.Env, value change.Value) change.Value {
		if value.Infinite() {
			return change.Value{}
		}
		return convert(env, value)
	}
}

func specialValue(env *plan.Env, value change.Value) change.Value {
	switch value.Number {
	case change.Infinity:
		return keep(env, positiveInfinity)
	case change.NegativeInfinity:
		return keep(env, negativeInfinity)
	default:
		return change.Value{}
	}
}

func calendarParts(kind change.Kind) []part {
	nth := func(index int) reading {
		return func(value change.Value) int64 {
			date := readingOf(kind, value)
			return int64([...]int{date.Year, date.Month, date.Day}[index])
		}
	}
	return []part{unit("year", plan.Int32, nth(0)), unit("month", plan.Int8, nth(1)), unit("day", plan.Int8, nth(2))}
}

func clockParts(clock reading) []part {
	return []part{
		unit("hour", plan.Int8, func(value change.Value) int64 { return clock(value) / change.Hour }),
		unit("minute", plan.Int8, func(value change.Value) int64 { return clock(value) / change.Minute % 60 }),
		unit("second", plan.Int8, func(value change.Value) int64 { return clock(value) / change.Second % 60 }),
		unit("nanos", plan.Int32, func(value change.Value) int64 { return clock(value) % change.Second * 1000 }),
	}
}

func spanParts(span func(change.Value) change.Span) []part {
	return []part{
		unit("years", plan.Int32, func(value change.Value) int64 { return int64(span(value).Months / 12) }),
		unit("months", plan.Int32, func(value change.Value) int64 { return int64(span(value).Months % 12) }),
		unit("days", plan.Int32, func(value change.Value) int64 { return int64(span(value).Days) }),
		unit("hours", plan.Int32, func(value change.Value) int64 { return value.Number / change.Hour }),
		unit("minutes", plan.Int32, func(value change.Value) int64 { return value.Number / change.Minute % 60 }),
		unit("seconds", plan.Int64, func(value change.Value) int64 { return value.Number / change.Second % 60 }),
		unit("nanos", plan.Int32, func(value change.Value) int64 { return value.Number % change.Second * 1000 }),
	}
}
