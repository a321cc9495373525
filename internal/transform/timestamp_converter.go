package transform

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/plan"
)

type timestampConverter struct {
	editor
	field  string
	target plan.Schema
	format javadate.Pattern
	// unit is the length of a unix time's unit.
	unit time.Duration
}

func (t *timestampConverter) Properties() config.Group {
	targets := config.Named(
		config.As("string", plan.Schema{Type: plan.String}), config.As("unix", plan.Schema{Type: plan.Int64}),
		config.As("Date", dateSchema), config.As("Time", timeSchema), config.As("Timestamp", timestampSchema))
	units := config.Named(config.As("seconds", time.Second), config.As("milliseconds", time.Millisecond),
		config.As("microseconds", time.Microsecond), config.As("nanoseconds", time.Nanosecond))
	return t.withDefaultsOption(t.finish, config.Property{
		Name: "target.type", Required: true, Value: targets.Into(&t.target), Help: "The form to convert to.",
	}, config.Property{
		Name: "field", Value: config.Text.Into(&t.field), Help: "The field to convert. Without it, the whole key or value.",
	}, config.Property{
		Name: "format", Value: datePattern.Into(&t.format), Help: "How text is written or read, in UTC.",
	}, config.Property{
		Name: "unix.precision", Default: "milliseconds", Value: units.Into(&t.unit),
		Help: "The unit of a number that is written or read. A Debezium type's name does not set it.",
	})
}

func (t *timestampConverter) finish(report *config.Report) {
	writesText := t.target.Type == plan.String
	if writesText && t.format == nil {
		report.Reject("format", "format is required with target.type=string")
	}
	if err := t.format.CheckParse(); err != nil && !writesText {
		report.Reject("format", "format is not usable: %v", err)
	}
}

func (t *timestampConverter) Apply(shape plan.Shape) ([]plan.Shape, error) {
	part := t.Part.Of(shape)
	if part.Schema == nil {
		return Unchanged(shape)
	}
	if t.field == "" {
		converted, err := t.convert("the "+t.Part.String(), part)
		return t.Part.With(shape, converted), err
	}
	whole, err := t.open(shape)
	if err != nil {
		return nil, err
	}
	if index := plan.IndexOf(whole.members, t.field); index >= 0 {
		if whole.members[index].Node, err = t.convert("field "+t.field, whole.members[index].Node); err != nil {
			return nil, err
		}
	}
	like := whole.basics()
	like.Optional = part.Schema.Optional
	return t.Part.With(shape, part.Rebuild(like, whole.members...)), nil
}

func (t *timestampConverter) convert(subject string, from plan.Node) (plan.Node, error) {
	read, err := t.reader(subject, from.Schema)
	if err != nil {
		return plan.Node{}, err
	}
	schema := t.target
	schema.Optional = from.Schema.Optional
	return plan.Node{Schema: &schema, Expr: plan.Call{Of: plan.Call{Of: from.Expr, Func: read}, Func: t.write}}, nil
}

// reader returns a function that gives milliseconds since 1970.
func (t *timestampConverter) reader(subject string, schema *plan.Schema) (plan.Func, error) {
	unit := t.unit
	switch {
	case schema.Type == plan.String:
		return t.textReader(subject), nil
	case isTemporal(schema):
		unit = time.Duration(millisEach(schema)) * time.Millisecond
	case schema.Type != plan.Int64:
		return nil, fmt.Errorf("%s is of type %s, which is no instant; for a column of dates or times, set time.precision.mode=connect",
			subject, cmp.Or(schema.Name, typeNames[schema.Type]))
	}
	return func(_ *plan.Env, count change.Value) change.Value {
		return change.Int(changeUnit(count.Number, unit, time.Millisecond))
	}, nil
}

func (t *timestampConverter) textReader(subject string) plan.Func {
	unusable := t.format.CheckParse()
	if t.format == nil {
		unusable = errors.New("it is text, and the transform has no format")
	}
	return func(env *plan.Env, text change.Value) change.Value {
		if unusable != nil {
			return t.Fail(env, "%s: %w", subject, unusable)
		}
		millis, err := t.format.Parse(string(text.Bytes()))
		if err != nil {
			return t.Fail(env, "%s: %w", subject, err)
		}
		return change.Int(millis)
	}
}

func (t *timestampConverter) write(env *plan.Env, millis change.Value) change.Value {
	switch days, clock := javadate.Split(millis.Number); {
	case t.target.Type == plan.String:
		return env.Keep(t.format.Append(env.Scratch, millis.Number))
	case t.target.Name == plan.DateName:
		return castInteger(days, plan.Int32)
	case t.target.Name == plan.TimeName:
		return change.Int(clock)
	case t.target.Name == plan.TimestampName:
		return millis
	default:
		return change.Int(changeUnit(millis.Number, time.Millisecond, t.unit))
	}
}

// changeUnit is Java's TimeUnit.convert, which rounds towards zero and stops at the ends of a long.
func changeUnit(count int64, from, to time.Duration) int64 {
	if from <= to {
		return count / int64(to/from)
	}
	switch factor := int64(from / to); {
	case count > math.MaxInt64/factor:
		return math.MaxInt64
	case count < math.MinInt64/factor:
		return math.MinInt64
	default:
		return count * factor
	}
}
