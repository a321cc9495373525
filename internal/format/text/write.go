package text

import (
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// Compile implements format.Format.
func (Format) Compile(node plan.Node) (format.Encoder, error) { return compile("", node, ""), nil }

var errBytes = fault.BadRecord.Errorf("StringConverter cannot write bytes, of which Java would write the address; " +
	"use another converter, or set binary.handling.mode to base64")

// compile writes a value after a prefix. For null it writes other text in place of both.
func compile(prefix string, node plan.Node, null string) format.Encoder {
	var p format.Program
	absent := func(buffer []byte, _ *plan.Env) []byte { return append(buffer, null...) }
	switch expr := node.Expr.(type) {
	case plan.Native:
		return compile(prefix, plan.Node{Schema: node.Schema, Expr: expr.Shown}, null)
	case plan.Record:
		p.Literal(prefix)
		p.Nested(record(node.Schema, expr))
	case plan.Each:
		p.Choose(plan.Case{On: expr.Of, Present: expr}, func(branch plan.Expr) format.Encoder {
			if branch == nil {
				return absent
			}
			return each(prefix, node.Schema, expr)
		})
	case plan.Case:
		p.Choose(expr, func(branch plan.Expr) format.Encoder {
			return compile(prefix, plan.Node{Schema: node.Schema, Expr: branch}, null)
		})
	default:
		if node.Schema.Type != plan.Bytes || node.Schema.Name == plan.DecimalName {
			p.Scalar(expr, prefix, spelling(node.Schema), absent)
			break
		}
		refuse := func(env *plan.Env, _ change.Value) change.Value {
			env.Fail(errBytes)
			return change.Value{}
		}
		p.Scalar(plan.Call{Of: expr, Func: refuse}, prefix, nil, absent)
	}
	return p.Encoder()
}

// record writes Struct{a=1,b=x}, without the fields that are null.
func record(schema *plan.Schema, record plan.Record) format.Encoder {
	fields := make([]format.Encoder, len(record))
	for i, field := range schema.Fields {
		fields[i] = compile(","+field.Name+"=", plan.Node{Schema: field.Schema, Expr: record[i]}, "")
	}
	return func(buffer []byte, env *plan.Env) []byte {
		buffer = append(buffer, "Struct"...)
		opening := len(buffer)
		for _, field := range fields {
			buffer = field(buffer, env)
		}
		if len(buffer) == opening {
			return append(buffer, "{}"...)
		}
		buffer[opening] = '{' // In place of the first field's comma.
		return append(buffer, '}')
	}
}

// each writes a list that is present as [a, b] or {a=1, b=2}.
func each(prefix string, schema *plan.Schema, each plan.Each) format.Encoder {
	value := plan.Node{Schema: schema.Items, Expr: each.Value}
	brackets, parts := "[]", []format.Encoder{compile("", value, "null")}
	if schema.Type == plan.Map {
		key := plan.Node{Schema: schema.Keys, Expr: each.Key}
		brackets, parts = "{}", []format.Encoder{compile("", key, "null"), compile("=", value, "=null")}
	}
	of := plan.Compile(each.Of)
	return func(buffer []byte, env *plan.Env) []byte {
		buffer = append(append(buffer, prefix...), brackets[0])
		return append(format.AppendElements(buffer, env, of(env).Bytes(), parts, ", "), brackets[1])
	}
}

// spelling writes Connect's dates and times as a JVM in UTC does.
func spelling(schema *plan.Schema) format.Spelling {
	unit := time.Millisecond
	switch schema.Name {
	case plan.DateName:
		unit = 24 * time.Hour
	case plan.TimeName, plan.TimestampName:
	default:
		return json.Bare(schema)
	}
	return func(buffer []byte, value change.Value) []byte {
		return time.UnixMilli(value.Number*unit.Milliseconds()).UTC().AppendFormat(buffer, "Mon Jan 02 15:04:05 MST 2006")
	}
}
