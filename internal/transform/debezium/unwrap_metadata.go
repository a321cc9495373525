package debezium

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

// metadata lists the fields of an event that are kept beside its row.
type metadata struct {
	prefix     string
	references []reference
}

// reference is one entry of add.fields or add.headers.
type reference struct {
	block, field string // The block is empty for the event's own fields.
	name         string
}

var blocksOfFields = map[string]string{
	"op": "", "ts_ms": "", "ts_us": "", "ts_ns": "", "updateDescription": "",
	"id": "transaction", "total_order": "transaction", "data_collection_order": "transaction",
}

func parseReference(text string) (reference, error) {
	path, alias, _ := strings.Cut(text, ":")
	block, name, qualified := strings.Cut(path, ".")
	if block == "" || qualified && name == "" || strings.Contains(name, ".") || strings.Contains(alias, ":") {
		return reference{}, fmt.Errorf("%.100q is not", text)
	}
	if qualified {
		return reference{block, name, cmp.Or(alias, block+"_"+name)}, nil
	}
	block, known := blocksOfFields[path]
	if !known {
		block = "source"
	}
	return reference{block, path, cmp.Or(alias, path)}, nil
}

// of leaves out the fields that the event lacks.
func (m metadata) of(event plan.Node) []plan.Member {
	var members []plan.Member
	for _, wanted := range m.references {
		found := event.At(wanted.block, wanted.field)
		if found.Schema == nil {
			found = event.At(wanted.field)
		}
		if found.Schema != nil {
			schema := *found.Schema
			schema.Optional, schema.Default = true, nil
			members = append(members, envelope.Field(m.prefix+wanted.name, &schema, found.Expr))
		}
	}
	return members
}

// asHeaders gives a streamed change's snapshot marker as null. In Debezium "false" is only that field's default.
func (m metadata) asHeaders(event plan.Node) []plan.Member {
	headers, marker := m.of(event), event.At("source", "snapshot").Schema
	streamed := change.String("false")
	for i, header := range headers {
		if marker != nil && marker.Name != "" && slices.Equal(header.Schema.Parameters, marker.Parameters) {
			headers[i].Expr = plan.Call{Of: header.Expr, Func: func(_ *plan.Env, value change.Value) change.Value {
				if value == streamed {
					return change.Value{}
				}
				return value
			}}
		}
	}
	return headers
}

// ofTombstone gives the headers of its delete event, or else only the operation.
func (m metadata) ofTombstone(event plan.Node) []plan.Member {
	if event.Schema == nil {
		event = plan.NewStruct(plan.Schema{}, envelope.Text("op", "d"))
	}
	return m.asHeaders(event)
}
