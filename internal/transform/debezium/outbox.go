package debezium

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/document"
)

// outbox is EventRouter.
type outbox struct {
	transform.Use
	// holder is "table" or "collection", which starts the names of options.
	holder string
	// The names of the row's fields. The last two may be empty.
	idField, keyField, payloadField, routeField, timeField, versionField string

	placements     []placement
	ignoresMissing bool
	router         *pattern.Rewriter

	expands          bool
	expansion        document.Rules
	emptyIsTombstone bool
	onUpdate         string
}

// placement puts a further field of the row somewhere in the record.
type placement struct{ field, place, name string }

const (
	inHeader    = "header"
	inEnvelope  = "envelope"
	asPartition = "partition"
)

func newOutbox(use transform.Use) transform.Transformer { return &outbox{Use: use, holder: "table"} }

func (o *outbox) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return o.givenInsert(shape, func(row plan.Node) ([]plan.Shape, error) { return o.insert(shape, row) })
}

// givenInsert continues planning with what an event inserts, and deals with every other record.
func (o *outbox) givenInsert(shape plan.Shape, then func(after plan.Node) ([]plan.Shape, error)) ([]plan.Shape, error) {
	if isNull(shape.Value) {
		return nil, nil
	}
	if !isEvent(shape.Value) {
		return transform.Unchanged(shape)
	}
	return givenText(shape.Value.At("op").Expr, func(op string) ([]plan.Shape, error) {
		switch op {
		case "d", "t":
			return nil, nil
		case "u":
			return nil, o.update(shape)
		default:
			return then(shape.Value.At("after"))
		}
	})
}

func (o *outbox) update(shape plan.Shape) error {
	level := slog.LevelWarn
	switch o.onUpdate {
	case "fatal":
		return errors.New("a row of the outbox was updated; only insert and delete there, or set table.op.invalid.behavior=warn")
	case "error":
		level = slog.LevelError
	}
	slog.Log(context.Background(), level, "updates of an outbox table are left out", "by", o.Label, "table", shape.Variant.Table)
	return nil
}

// message is the record that a row describes, before its topic and its value are known.
type message struct {
	*outbox
	shape   plan.Shape
	row     plan.Node
	payload plan.Node
	// beside are the fields that share an envelope with the payload.
	beside []plan.Member
}

func (o *outbox) insert(shape plan.Shape, row plan.Node) ([]plan.Shape, error) {
	m := message{outbox: o, shape: shape, row: row}
	route, err := requireText(m.row, o.routeField, "route.by.field")
	if err != nil {
		return nil, err
	}
	if err := m.readRow(); err != nil {
		return nil, err
	}
	return plan.Given(route, m.routed)
}

func (m *message) readRow() error {
	id, err := requireField(m.row, m.idField, m.holder+".field.event.id")
	if err != nil {
		return err
	}
	if m.shape.Key, err = requireField(m.row, m.keyField, m.holder+".field.event.key"); err != nil {
		return err
	}
	if m.payload, err = requireField(m.row, m.payloadField, m.holder+".field.event.payload"); err != nil {
		return err
	}
	if m.shape.Timestamp, err = m.timestamp(); err != nil {
		return err
	}
	m.shape.Headers, m.shape.Partition = append(slices.Clip(m.shape.Headers), plan.Member{Name: "id", Node: id}), nil
	for _, wanted := range m.placements {
		if err := m.place(wanted); err != nil {
			return err
		}
	}
	return nil
}

func (m *message) place(wanted placement) error {
	found, err := requireField(m.row, wanted.field, m.holder+".fields.additional.placement")
	switch member := (plan.Member{Name: wanted.name, Node: found}); {
	case err != nil && m.ignoresMissing:
	case err != nil:
		return err
	case wanted.place == inHeader:
		m.shape.Headers = append(m.shape.Headers, member)
	case wanted.place == inEnvelope:
		m.beside = append(m.beside, member)
	case found.Schema.Type.IsInteger() || isNull(found):
		m.shape.Partition = found.Expr
	default:
		return fmt.Errorf("field %s is not a whole number, so it cannot be the partition", wanted.field)
	}
	return nil
}

// timestamp falls back on when the event was processed.
func (m *message) timestamp() (plan.Expr, error) {
	processed := m.shape.Value.At("ts_ms").Expr
	if m.timeField == "" {
		return processed, nil
	}
	stamp, err := requireField(m.row, m.timeField, m.holder+".field.event.timestamp")
	if err != nil {
		return nil, err
	}
	if isNull(stamp) {
		return processed, nil
	}
	perSecond, known := unitsPerSecond[stamp.Schema.Name]
	if !known {
		return nil, fmt.Errorf("field %s is not a timestamp without a zone, which %s.field.event.timestamp needs", m.timeField, m.holder)
	}
	return stamp.IfPresent(plan.Call{Of: stamp.Expr, Func: func(_ *plan.Env, value change.Value) change.Value {
		return change.Int(value.Number / (perSecond / 1000))
	}}, processed), nil
}

func (m message) routed(route change.Value) ([]plan.Shape, error) {
	if route.State != change.Present {
		return nil, fmt.Errorf("field %s is null, so the event has no topic", m.routeField)
	}
	topic, _, err := m.router.Rewrite(string(route.Bytes()))
	if err != nil {
		return nil, err
	}
	m.shape.Topic = plan.Text(topic)
	if !slices.ContainsFunc(m.placements, func(each placement) bool { return each.place == inEnvelope }) {
		return m.givenPayload(func(payload plan.Node) (plan.Node, error) { return payload, nil })
	}

	version := plan.Node{Schema: plan.Optional(plan.Int32), Expr: plan.Null}
	if m.versionField != "" {
		if version, err = requireField(m.row, m.versionField, m.holder+".field.event.schema.version"); err != nil {
			return nil, err
		}
	}
	if !version.Schema.Type.IsInteger() && !isNull(version) {
		return nil, fmt.Errorf("field %s is not a whole number, so it cannot be the schema's version", m.versionField)
	}
	return plan.Given(version.Expr, func(version change.Value) ([]plan.Shape, error) {
		like := plan.Schema{Name: envelopeName(m.row.Schema.Name, string(route.Bytes())), Version: int(version.Number)}
		return m.givenPayload(func(payload plan.Node) (plan.Node, error) {
			return withFields(plan.NewStruct(like, plan.Member{Name: "payload", Node: payload}), like, m.beside...)
		})
	})
}

// envelopeName puts the route before the last part of the row's name.
func envelopeName(row, route string) string {
	if row == "" {
		return route
	}
	last := strings.LastIndex(row, ".") + 1
	return row[:last] + route + "." + row[last:]
}

// What a payload is, as the Number of a fork's value. The Bytes of a document are its outline.
const (
	plainPayload = iota
	emptyPayload
	documentPayload
)

// givenPayload plans a record for each kind of payload, whose value wrap makes.
func (m message) givenPayload(wrap func(payload plan.Node) (plan.Node, error)) ([]plan.Shape, error) {
	parsed := new(document.Document)
	return plan.Given(m.classify(parsed), func(class change.Value) ([]plan.Shape, error) {
		shape, payload := m.shape, m.payload
		if class.Number == emptyPayload && m.emptyIsTombstone {
			return transform.Value.With(shape, plan.Node{}), nil
		}
		expanded, fits := plan.Node{}, false
		if class.Number == documentPayload {
			expanded, fits = parsed.Plan(class.Bytes(), m.payloadField, m.expansion)
		}
		if fits {
			payload = expanded
		} else if m.expands && class.Number != emptyPayload {
			slog.Warn("a payload that is no JSON object, or that no schema fits, is sent as it is",
				"by", m.Label, "table", shape.Variant.Table)
		}
		value, err := wrap(payload)
		return transform.Value.With(shape, value), err
	})
}

// classify also parses a document, for the expressions of its record to read.
func (m message) classify(parsed *document.Document) plan.Expr {
	plain, empty := change.Int(plainPayload), change.Int(emptyPayload)
	switch {
	case !m.expands && !m.emptyIsTombstone:
		return plan.Const(plain)
	case m.payload.Schema.Type != plan.String:
		return m.payload.IfPresent(plan.Const(plain), plan.Const(empty))
	}
	text := plan.Compile(m.payload.Expr)
	return plan.Computed(func(env *plan.Env) change.Value {
		payload := text(env)
		if isBlank(payload) {
			return empty
		}
		if m.expands {
			if outline, ok := parsed.Parse(payload.Bytes()); ok {
				return change.NewValue(documentPayload, outline)
			}
		}
		return plain
	})
}
