package column

import (
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// mySQLForm returns a form where the connectors for MySQL and MariaDB have their own.
func (p planner) mySQLForm(logical change.Type) (shown form, found bool) {
	switch kind, declared := logical.Kind, p.column.Declared; {
	case logical.Unsigned == 64:
		return p.unsignedBigint(logical), true
	case declared.Name == "BOOL", declared.Name == "BOOLEAN":
		return plain(plan.Boolean, isNotZero), true
	case kind == change.Float32 && declared.HasScale:
		return plain(plan.Float64, nil), true
	case declared.Name == "YEAR":
		return named(plan.Int32, plan.DebeziumTime+"Year", nil), true
	case len(logical.Labels) > 0:
		return members(logical), true
	case kind == change.Bits && logical.Length > 1:
		shown = bits(logical.Length)
		shown.convert = reverse
		return shown, true
	case kind == change.Geometry:
		return geometry(wellKnown, referenceOf, none), true
	case kind == change.Time:
		return p.mySQLTime(logical), true
	case kind == change.Date, kind == change.Timestamp, kind == change.ZonedTimestamp:
		return p.mySQLMoment(logical), true
	default:
		return form{}, false
	}
}

func isNotZero(_ *plan.Env, value change.Value) change.Value { return change.Bool(value.Number != 0) }

func wellKnown(env *plan.Env, value change.Value) change.Value {
	return env.Keep(change.AppendWellKnown(env.Scratch, value))
}

func (p planner) unsignedBigint(logical change.Type) form {
	if p.UnsignedBigint == "precise" {
		return connectDecimal(0, nil).withParameter(plan.PrecisionParameter, "20")
	}
	refuse := p.refusal(logical,
		"which bigint.unsigned.handling.mode=long cannot carry; set bigint.unsigned.handling.mode=precise")
	return plain(plan.Int64, func(env *plan.Env, value change.Value) change.Value {
		number, fits := change.Unscaled(value.Bytes())
		if !fits {
			return refuse(env, value)
		}
		return change.Int(number)
	})
}

func members(logical change.Type) form {
	escaped := slices.Clone(logical.Labels)
	for i, label := range escaped {
		escaped[i] = strings.ReplaceAll(label, ",", `\,`)
	}
	shown := enum(escaped)
	if logical.Kind != change.Enum {
		shown.schema.Name = plan.EnumSetName
	}
	return shown
}

// mySQLTime shows a length of time, which need not be a time of day.
func (p planner) mySQLTime(logical change.Type) form {
	if p.Time == "structured" {
		return structure("Duration", spanParts(func(change.Value) change.Span { return change.Span{} }), p.precision())
	}
	shown := p.time(logical)
	if shown.schema.Type == plan.Int64 {
		return shown
	}
	refuse := p.refusal(logical,
		"which is no time of day, as time.precision.mode="+p.Time+" needs; set time.precision.mode=adaptive_time_microseconds")
	return shown.after(func(env *plan.Env, value change.Value) change.Value {
		if value.Number < 0 || value.Number > change.Day {
			return refuse(env, value)
		}
		return value
	})
}

// mySQLMoment shows a zero date as null or, if the column cannot be null, as its default or the start of 1970. Only a
// structure can show it as it is.
func (p planner) mySQLMoment(logical change.Type) form {
	shown := p.temporal(logical)
	if logical.Kind == change.ZonedTimestamp && shown.schema.Type == plan.String {
		spell := shown.convert
		if p.copied { // Only Debezium's stream pads the fraction to the column's precision.
			spell = spellTimestamp(0, "", "")
		}
		shown.convert = func(env *plan.Env, value change.Value) change.Value {
			if value.Number == 0 {
				return keep(env, epochText)
			}
			return spell(env, value)
		}
	}
	if p.AdjustYears && logical.Kind != change.ZonedTimestamp {
		shown = shown.after(yearAdjuster(logical.Kind))
	}
	if p.Time == "structured" {
		return shown
	}
	var standIn change.Value
	if !p.column.Nullable {
		standIn = change.Int(p.column.Default.Number)
	}
	return shown.after(p.replaceZeroDate(standIn))
}

const noSuchDate = "which is not a date; correct it at the source"

func (p planner) replaceZeroDate(standIn change.Value) plan.Func {
	refuse := p.refusal(p.column.Type, noSuchDate)
	return func(env *plan.Env, value change.Value) change.Value {
		switch reading, offCalendar := value.OffCalendar(); {
		case !offCalendar:
			return value
		case reading.IsZero():
			return standIn
		default:
			return refuse(env, value)
		}
	}
}

// yearAdjuster takes a year of two digits for one from 1970 to 2069.
func yearAdjuster(kind change.Kind) plan.Func {
	day := int64(change.Day)
	if kind == change.Date {
		day = 1
	}
	firstKept := change.Days(100, 1, 1) * day
	return func(_ *plan.Env, value change.Value) change.Value {
		if value.Number >= firstKept {
			return value
		}
		reading := readingOf(kind, value)
		return change.Int(change.Days(1970+(reading.Year+30)%100, reading.Month, reading.Day)*day + reading.Clock)
	}
}

// readingOf takes a date or a timestamp apart.
func readingOf(kind change.Kind, value change.Value) change.Reading {
	reading, offCalendar := value.OffCalendar()
	if offCalendar {
		return reading
	}
	days := value.Number
	if kind != change.Date {
		days, reading.Clock = value.Timestamp()
	}
	reading.Year, reading.Month, reading.Day = change.Calendar(days)
	return reading
}

// OnCalendar adapts a restored column and its values to a database that has no zero dates. They become null or, if the
// column cannot be null, the start of 1970.
func OnCalendar(column *change.Column, restored plan.Eval) plan.Eval {
	if kind := column.Type.Kind; kind != change.Date && kind != change.Timestamp && kind != change.ZonedTimestamp {
		return restored
	}
	standIn := change.Int(0)
	if column.Nullable {
		standIn = change.Value{}
	}
	strict := planner{Settings: &Settings{}, column: &change.Column{Name: column.Name, Type: column.Type}}
	replace := strict.replaceZeroDate(standIn)
	column.Default, column.Initial = replace(&plan.Env{}, column.Default), replace(&plan.Env{}, column.Initial)
	return func(env *plan.Env) change.Value { return replace(env, restored(env)) }
}

// isLargeObject reports whether binlog_row_image=NOBLOB leaves a column out. Debezium then shows the placeholder in
// the old row too.
func (p planner) isLargeObject() bool {
	name := p.column.Declared.Name
	return p.table.FromMySQL() && (strings.HasSuffix(name, "TEXT") || strings.HasSuffix(name, "BLOB"))
}
