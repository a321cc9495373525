package debezium

import (
	"errors"
	"slices"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
)

// unwrap is ExtractNewRecordState.
type unwrap struct {
	extraction
	replacesNull bool
	routeField   string
	drop         fieldDrop

	// documents, if set, takes MongoDB's events.
	documents plan.Transform
	// needsKey fails the updates and deletes of a row that has no key, by which alone a sink could find it.
	needsKey bool
}

func newUnwrap(use transform.Use) transform.Transformer {
	return &unwrap{extraction: extraction{Use: use}}
}

func (u *unwrap) Apply(shape plan.Shape) ([]plan.Shape, error) {
	event := shape.Value
	if isNull(event) {
		return u.tombstone(shape), nil
	}
	if !isEvent(event) {
		return transform.Unchanged(shape)
	}
	if u.documents != nil && isDocumentEvent(event) {
		return u.documents(shape)
	}
	row := event.At("after")
	deleted := isNull(row)
	if deleted {
		row = event.At("before")
	}
	switch {
	case isNull(row) && (shape.Broadcast || shape.Variant.Op == change.Truncate):
		return u.truncate(shape), nil
	case u.needsKey && isNull(shape.Key) && (deleted || shape.Variant.Op == change.Update):
		return nil, errNoKey
	case deleted && u.deletion == dropped:
		return nil, nil
	case !isNull(row) && !isStruct(row):
		return nil, errNoRow
	}
	shape.Headers = slices.Concat(shape.Headers, u.headers.asHeaders(event))
	var err error
	if shape.Value, err = u.value(event, row, deleted); err != nil {
		return nil, err
	}
	if shape.Topic, err = u.route(shape.Topic, row); err != nil {
		return nil, err
	}
	return u.drop.apply(shape)
}

var (
	errNoKey = errors.New("the row has no key, so an update or a delete cannot find it once it is unwrapped; give its table a primary key")
	errNoRow = errors.New("the event holds a document as text, and no row; use " + documentClassPrefix + "ExtractNewDocumentState")
)

func (u *unwrap) value(event, row plan.Node, deleted bool) (plan.Node, error) {
	switch {
	case deleted && u.deletion == nullRow:
		return plan.Node{Schema: row.Schema, Expr: plan.Null}, nil
	case deleted && u.deletion == tombstone, isNull(row):
		return plan.Node{}, nil
	}
	added := u.fields.of(event)
	if u.deletion == markedAsRow {
		mark := envelope.Field("__deleted", plan.Optional(plan.String), plan.Text(strconv.FormatBool(deleted)))
		added = slices.Insert(added, 0, mark)
		if u.replacesNull {
			row = withDefaults(row)
		}
	}
	return withFields(row, basics(row.Schema), added...)
}

// route leaves a record on its topic if the field is null or blank.
func (u *unwrap) route(topic plan.Expr, row plan.Node) (plan.Expr, error) {
	if u.routeField == "" || isNull(row) {
		return topic, nil
	}
	name, err := requireText(row, u.routeField, "route.by.field")
	return plan.Combine{Of: []plan.Expr{name, topic}, Func: func(_ *plan.Env, names []change.Value) change.Value {
		if isBlank(names[0]) {
			return names[1]
		}
		return names[0]
	}}, err
}
