package debezium

import (
	"errors"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/document"
)

// documentOutbox is MongoEventRouter: an outbox whose rows are the fields of documents.
type documentOutbox struct {
	outbox
	rules document.BSON
}

func newDocumentOutbox(use transform.Use) transform.Transformer {
	return &documentOutbox{outbox{Use: use, holder: "collection"}, document.BSON{FieldName: envelope.AdjustNone.FieldName}}
}

func (o *documentOutbox) Properties() config.Group {
	var expands bool
	return o.properties("_id", func() {
		if !expands {
			o.rules.Opaque = o.payloadField
		}
	}, config.Property{
		Name: "collection.expand.json.payload", Default: "false", Value: config.Bool.Into(&expands),
		Help: "Sends a payload that is a document as a struct, rather than as extended JSON in a string.",
	})
}

func (o *documentOutbox) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return o.givenInsert(shape, func(after plan.Node) ([]plan.Shape, error) {
		if after.Schema == nil || after.Schema.Type != plan.String {
			return nil, errors.New("the event holds no document; for a table, use io.debezium.transforms.outbox.EventRouter")
		}
		return givenDocument(o.Use, after.Expr, &o.rules, func(planned planDocument) ([]plan.Shape, error) {
			row, err := planned.object(plan.JSONName)
			if err != nil {
				return nil, err
			}
			return o.insert(shape, mapFields(row, o.asTimestamp))
		})
	})
}

// asTimestamp takes a long for milliseconds since 1970, if it is in the field that stamps the record.
func (o *documentOutbox) asTimestamp(member plan.Member) plan.Node {
	if member.Name != o.timeField || member.Schema.Type != plan.Int64 {
		return member.Node
	}
	return plan.Node{Schema: &plan.Schema{Type: plan.Int64, Name: plan.DebeziumTime + "Timestamp", Version: 1}, Expr: member.Expr}
}
