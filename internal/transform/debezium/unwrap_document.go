package debezium

import (
	"errors"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/document"
)

// unwrapDocument is ExtractNewDocumentState.
type unwrapDocument struct {
	extraction
	rules  document.BSON
	naming envelope.Adjustment
	// marksWithID gives a rewritten delete its _id, even if the old document is not known.
	marksWithID bool
	flattens    bool
	delimiter   string
}

func newUnwrapDocument(use transform.Use) transform.Transformer {
	return &unwrapDocument{extraction: extraction{Use: use}}
}

// isDocumentEvent reports whether a value is one of MongoDB's change events.
func isDocumentEvent(value plan.Node) bool {
	return isEvent(value) && value.At("updateDescription").Schema != nil
}

// isDocumentKey reports whether a key holds an _id as JSON text. One that came with no schema has no name.
func isDocumentKey(key plan.Node) bool {
	id := key.At("id").Schema
	return id != nil && id.Type == plan.String && !isNull(key) && (key.Schema.Name == "" || strings.HasSuffix(key.Schema.Name, ".Key"))
}

func (u *unwrapDocument) Apply(shape plan.Shape) ([]plan.Shape, error) {
	switch event := shape.Value; {
	case isDocumentEvent(event) && (shape.Broadcast || shape.Variant.Op == change.Truncate):
		return u.truncate(shape), nil
	case !isDocumentKey(shape.Key), !isNull(event) && !isDocumentEvent(event):
		return transform.Unchanged(shape)
	}
	return givenDocument(u.Use, shape.Key.At("id").Expr, &u.rules, func(id planDocument) ([]plan.Shape, error) {
		// Debezium puts the name of the key's schema before the field's, although it has none.
		key, err := id("null.id")
		if err != nil {
			return nil, err
		}
		record := unwrapped{unwrapDocument: u, shape: shape, id: id}
		record.shape.Key = plan.NewStruct(plan.Schema{}, plan.Member{Name: "id", Node: key})
		if isNull(shape.Value) {
			return u.tombstone(record.shape), nil
		}
		record.shape.Headers = slices.Concat(shape.Headers, u.headers.asHeaders(shape.Value))
		return record.event()
	})
}

// unwrapped is a record whose key has been converted, and whose value is still the event.
type unwrapped struct {
	*unwrapDocument
	shape plan.Shape
	id    planDocument

	deleted, partial bool
}

func (r unwrapped) event() ([]plan.Shape, error) {
	after, update := r.shape.Value.At("after"), r.shape.Value.At("updateDescription")
	return givenPresence(after, func(whole bool) ([]plan.Shape, error) {
		if whole {
			return r.expand(after, &r.rules)
		}
		return givenPresence(update, func(described bool) ([]plan.Shape, error) {
			if described {
				return r.update(update.At("updatedFields"))
			}
			return r.delete()
		})
	})
}

// update sends the fields that were set, which are named by their paths.
func (r unwrapped) update(fields plan.Node) ([]plan.Shape, error) {
	rules := r.rules
	if r.flattens {
		rules.TopName = strings.NewReplacer(".", r.delimiter).Replace
	}
	r.partial = true
	return r.expand(fields, &rules)
}

func (r unwrapped) delete() ([]plan.Shape, error) {
	return givenText(r.shape.Value.At("op").Expr, func(op string) ([]plan.Shape, error) {
		switch r.deleted = true; {
		case op == "t":
			return r.truncate(r.shape), nil
		case op != "d":
			return nil, errors.New("the event has neither a document nor a description of its update; set capture.mode=change_streams_update_full")
		case r.deletion == dropped:
			return nil, nil
		case r.deletion == markedAsRow:
			return r.expand(r.shape.Value.At("before"), &r.rules)
		default:
			return transform.Value.With(r.shape, plan.Node{}), nil
		}
	})
}

// expand makes the value from a document's text, of which null counts as an empty document.
func (r unwrapped) expand(text plan.Node, rules *document.BSON) ([]plan.Shape, error) {
	name := r.schemaName()
	return givenDocument(r.Use, text.IfPresent(text.Expr, plan.Text("{}")), rules, func(planned planDocument) ([]plan.Shape, error) {
		body, err := planned.object(name)
		if err != nil {
			return nil, err
		}
		if body, err = r.complete(body, name); err != nil {
			return nil, err
		}
		shape := r.shape
		if shape.Value = body; r.flattens {
			return transform.Flatten(r.Use, r.delimiter).Apply(shape)
		}
		return transform.Unchanged(shape)
	})
}

// complete adds what the options ask for, and the _id where a document lacks it.
func (r unwrapped) complete(body plan.Node, name string) (plan.Node, error) {
	var added []plan.Member
	if r.deletion == markedAsRow {
		added = append(added, envelope.Field(r.naming.FieldName("__deleted"), plan.Optional(plan.Boolean), plan.Const(change.Bool(r.deleted))))
	}
	if idName := r.naming.FieldName("_id"); body.At(idName).Schema == nil && (r.partial || r.marksWithID && r.deletion == markedAsRow) {
		id, err := r.id(name + "." + idName)
		if err != nil {
			return body, err
		}
		place := len(added)
		if r.partial {
			place = 0
		}
		added = slices.Insert(added, place, plan.Member{Name: idName, Node: id})
	}
	return withFields(body, plan.Schema{Name: name}, append(added, r.fields.of(r.shape.Value)...)...)
}

func (r unwrapped) schemaName() string {
	parts := strings.Split(strings.TrimSuffix(r.shape.Value.Schema.Name, ".Envelope"), ".")
	for i, part := range parts {
		parts[i] = r.naming.SchemaName(part)
	}
	return strings.Join(parts, ".")
}
