package column

import (
	"math"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// What Debezium shows for the infinities where the form has no word for them. They come from its JDBC driver.
const (
	latestDay           = 2146033979
	earliestDay         = -2147472691
	latestMillisecond   = 9223372036825200000
	earliestMillisecond = -9223372036832400000
	latestTimestamp     = "+292278994-08-16T23:00:00Z"
	earliestTimestamp   = "-292275055-05-16T23:00:00Z"
)

const epochText = "1970-01-01T00:00:00Z"

// millisecondDigits is the precision up to which the adaptive modes count milliseconds.
const millisecondDigits = 3

func (p planner) temporal(logical change.Type) form {
	if p.Time == "structured" {
		return p.structured(logical)
	}
	switch logical.Kind {
	case change.Date:
		return p.date()
	case change.Time:
		return p.time(logical)
	case change.ZonedTime:
		return named(plan.String, plan.DebeziumTime+"ZonedTime", spellZonedTime)
	case change.Timestamp:
		return p.timestamp(logical)
	case change.ZonedTimestamp:
		shown := named(plan.String, plan.DebeziumTime+"ZonedTimestamp", spellTimestamp(logical.Scale, "infinity", "-infinity"))
		shown.zero = plan.Text(epochText)
		return shown
	default:
		return p.interval(logical)
	}
}

func (p planner) date() form {
	days := func(_ *plan.Env, value change.Value) change.Value {
		return change.Int(min(max(value.Number, earliestDay), latestDay))
	}
	switch p.Time {
	case "connect":
		return named(plan.Int32, plan.DateName, days)
	case "isostring":
		return named(plan.String, plan.DebeziumTime+"IsoDate", func(env *plan.Env, value change.Value) change.Value {
			return env.Keep(append(change.AppendDate(env.Scratch, days(env, value).Number), 'Z'))
		})
	default:
		return named(plan.Int32, plan.DebeziumTime+"Date", days)
	}
}

func (p planner) time(logical change.Type) form {
	milliseconds := func(_ *plan.Env, value change.Value) change.Value { return change.Int(value.Number / 1000) }
	nanoseconds := func(_ *plan.Env, value change.Value) change.Value { return change.Int(value.Number * 1000) }
	switch {
	case p.Time == "connect":
		return named(plan.Int32, plan.TimeName, milliseconds)
	case p.Time == "isostring":
		return named(plan.String, plan.DebeziumTime+"IsoTime", spellTime)
	case p.Time == "nanoseconds":
		return named(plan.Int64, plan.DebeziumTime+"NanoTime", nanoseconds)
	case p.Time == "adaptive" && logical.Scale <= millisecondDigits:
		return named(plan.Int32, plan.DebeziumTime+"Time", milliseconds)
	default:
		return named(plan.Int64, plan.DebeziumTime+"MicroTime", nil)
	}
}

func spellTime(env *plan.Env, value change.Value) change.Value {
	return env.Keep(append(change.AppendClock(env.Scratch, value.Number, 0), 'Z'))
}

// spellZonedTime moves a time to UTC, where it wraps around midnight unless it was 24:00 there already.
func spellZonedTime(env *plan.Env, value change.Value) change.Value {
	if offset := int64(value.Offset()); offset != 0 {
		value.Number = (value.Number - offset*change.Second + change.Day) % change.Day
	}
	return spellTime(env, value)
}

func (p planner) timestamp(logical change.Type) form {
	refuse := p.refusal(logical,
		"which is outside the range of time.precision.mode="+p.Time+"; set time.precision.mode=isostring")
	switch {
	case p.Time == "connect":
		return named(plan.Int64, plan.TimestampName, epochMilliseconds)
	case p.Time == "isostring":
		return named(plan.String, plan.DebeziumTime+"IsoTimestamp", spellTimestamp(0, latestTimestamp, earliestTimestamp))
	case p.Time == "nanoseconds":
		return named(plan.Int64, plan.DebeziumTime+"NanoTimestamp", epochNanoseconds(refuse))
	case p.Time != "microseconds" && logical.Scale <= millisecondDigits:
		return named(plan.Int64, plan.DebeziumTime+"Timestamp", epochMilliseconds)
	default:
		return named(plan.Int64, plan.DebeziumTime+"MicroTimestamp", epochMicroseconds(refuse))
	}
}

func spellTimestamp(digits int, latest, earliest string) plan.Func {
	return func(env *plan.Env, value change.Value) change.Value {
		switch value.Number {
		case change.Infinity:
			return keep(env, latest)
		case change.NegativeInfinity:
			return keep(env, earliest)
		default:
			return env.Keep(append(change.AppendTimestamp(env.Scratch, value, digits), 'Z'))
		}
	}
}

func epochMilliseconds(_ *plan.Env, value change.Value) change.Value {
	switch value.Number {
	case change.Infinity:
		return change.Int(latestMillisecond)
	case change.NegativeInfinity:
		return change.Int(earliestMillisecond)
	default:
		days, clock := value.Timestamp()
		return change.Int(days*(change.Day/1000) + clock/1000)
	}
}

func epochMicroseconds(refuse plan.Func) plan.Func {
	return func(env *plan.Env, value change.Value) change.Value {
		if beyond := len(value.Bytes()) > 0; beyond {
			return refuse(env, value)
		}
		return value
	}
}

func epochNanoseconds(refuse plan.Func) plan.Func {
	return func(env *plan.Env, value change.Value) change.Value {
		switch {
		case value.Infinite():
			return value
		case value.Number > math.MaxInt64/1000 || value.Number < math.MinInt64/1000:
			return refuse(env, value)
		default:
			return change.Int(value.Number * 1000)
		}
	}
}
