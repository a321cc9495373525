package column

import (
	"math"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// averageMonth is a twelfth of 365.25 days, in seconds.
const averageMonth = 2_629_800

func (p planner) interval(logical change.Type) form {
	if p.Interval == "string" {
		return named(plan.String, plan.DebeziumTime+"Interval", p.finiteInterval(logical, spellInterval))
	}
	refuse := p.refusal(logical, "which is too long to count in microseconds; set interval.handling.mode=string")
	microseconds := func(env *plan.Env, value change.Value) change.Value {
		span := value.Span()
		seconds := int64(span.Months)*averageMonth + int64(span.Days)*(change.Day/change.Second) +
			span.Microseconds/change.Second
		if max(seconds, -seconds) >= math.MaxInt64/change.Second {
			return refuse(env, value)
		}
		return change.Int(seconds*change.Second + span.Microseconds%change.Second)
	}
	return named(plan.Int64, plan.DebeziumTime+"MicroDuration", p.finiteInterval(logical, microseconds))
}

func spellInterval(env *plan.Env, value change.Value) change.Value {
	return env.Keep(change.AppendSpan(env.Scratch, value.Span()))
}

// finiteInterval guards a conversion from the infinities, which no form of interval can carry.
func (p planner) finiteInterval(logical change.Type, convert plan.Func) plan.Func {
	refuse := p.refusal(logical, "but an event cannot carry an infinite interval; store a finite one")
	return func(env *plan.Env, value change.Value) change.Value {
		if span := value.Span(); span == change.Forever || span == change.NegativeForever {
			return refuse(env, value)
		}
		return convert(env, value)
	}
}
