// Package cloudevents is Debezium's CloudEventsConverter, for events and data in JSON.
package cloudevents

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// Format is the converter with its options.
type Format struct {
	// Data writes an event's data: the rows before and after.
	Data json.Format
	// Extensions adds the operation, the source block and the transaction block as attributes.
	Extensions bool
}

// Compile implements format.Format.
func (f Format) Compile(node plan.Node) (format.Encoder, error) {
	// Debezium gives a heartbeat or a transaction's boundary no value.
	if strings.HasPrefix(node.Schema.Name, "io.debezium.connector.common.") {
		return format.Nothing, nil
	}
	if !strings.HasSuffix(node.Schema.Name, ".Envelope") {
		return nil, errors.New("CloudEventsConverter takes only change events in their envelope; " +
			"remove the transform that unwraps them, leave out logical messages, or use another converter")
	}
	e := event{envelope: node}
	attributes, data := e.attributes(f.Extensions), e.data()
	if e.missing != "" {
		return nil, fmt.Errorf("CloudEventsConverter needs the field %s, which the event lacks", e.missing)
	}

	var p format.Program
	before := "{"
	for _, attribute := range attributes {
		p.Literal(before + `"` + attribute.Name + `":`)
		p.Scalar(attribute.Expr, "", json.Format{}.Spelling(attribute.Schema), null)
		before = ","
	}
	encodeData, err := f.Data.Compile(data)
	p.Literal(`,"data":`)
	p.Nested(encodeData)
	p.Literal("}")
	return p.Encoder(), err
}

func null(buffer []byte, _ *plan.Env) []byte { return append(buffer, "null"...) }

// NewDecoder implements format.Reader. As in Debezium, an event is read whole, as JSON with no schema.
func (Format) NewDecoder(ctx context.Context) format.Decoder { return json.Format{}.NewDecoder(ctx) }
