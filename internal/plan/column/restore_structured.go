package column

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

var structuredKinds = map[string]change.Kind{
	plan.DebeziumTime + "StructuredDate":           change.Date,
	plan.DebeziumTime + "StructuredTime":           change.Time,
	plan.DebeziumTime + "StructuredZonedTime":      change.ZonedTime,
	plan.DebeziumTime + "StructuredTimestamp":      change.Timestamp,
	plan.DebeziumTime + "StructuredZonedTimestamp": change.ZonedTimestamp,
	plan.DebeziumTime + "StructuredDuration":       change.Interval,
}

func restoreStructured(schema *plan.Schema) (restoration, bool) {
	kind, found := structuredKinds[schema.Name]
	convert := func(env *plan.Env, fields *unpacked) (change.Value, error) {
		read := structuredReader{fields: fields}
		value := read.value(env, kind)
		return value, read.err
	}
	return restores(plan.Struct, kind, unpacking(schema, convert)), found
}

// structuredReader reads a value of time.precision.mode=structured.
type structuredReader struct {
	units
	fields *unpacked
}

func (r *structuredReader) value(env *plan.Env, kind change.Kind) change.Value {
	if special := r.fields.get("specialValue", plan.String); special.State == change.Present {
		return r.infinity(special, kind)
	}
	if zeroDate, found := r.zeroDate(env, kind); found {
		return zeroDate
	}
	switch kind {
	case change.Date:
		return change.Int(r.date())
	case change.Time:
		return change.Int(r.time())
	case change.ZonedTime:
		return newZonedTime(env, r.time(), r.zone())
	case change.Interval:
		return newInterval(env, r.span(duration{
			r.optional("years"), r.optional("months"), r.optional("days"),
			r.optional("hours"), r.optional("minutes"), r.optional("seconds"), r.optional("nanos"),
		}))
	default:
		value, err := moment(r.date(), r.time()-r.zone()*change.Second)
		r.fail(err)
		return value
	}
}

// zeroDate reads one of MySQL's dates whose month or day is zero.
func (r *structuredReader) zeroDate(env *plan.Env, kind change.Kind) (value change.Value, found bool) {
	if zero := change.Int(0); r.fields.get("month", plan.Int64) != zero && r.fields.get("day", plan.Int64) != zero {
		return change.Value{}, false
	}
	part := func(name string, most int64) int { return int(r.within(r.required(name), 0, most)) }
	reading := change.Reading{Year: part("year", 9999), Month: part("month", 12), Day: part("day", 31)}
	if kind != change.Date {
		reading.Clock = r.time()
	}
	return keepValue(env, change.NewOffCalendar(nil, reading)), true
}

func (r *structuredReader) infinity(special change.Value, kind change.Kind) change.Value {
	onCalendar := kind == change.Date || kind == change.Timestamp || kind == change.ZonedTimestamp
	switch {
	case onCalendar && string(special.Bytes()) == positiveInfinity:
		return change.Int(change.Infinity)
	case onCalendar && string(special.Bytes()) == negativeInfinity:
		return change.Int(change.NegativeInfinity)
	default:
		r.fail(errRange)
		return change.Value{}
	}
}

func (r *structuredReader) date() int64 {
	return r.days(r.required("year"), r.required("month"), r.required("day"))
}

func (r *structuredReader) time() int64 {
	return r.clock(r.required("hour"), r.required("minute"), r.required("second"), r.optional("nanos"))
}

func (r *structuredReader) zone() int64 { return r.offset(r.optional("offsetSeconds")) }

func (r *structuredReader) required(name string) int64 { return r.fields.need(name, plan.Int64).Number }

func (r *structuredReader) optional(name string) int64 { return r.fields.get(name, plan.Int64).Number }
