// Package text reads what Kafka Connect's StringConverter reads: text in UTF-8.
package text

import (
	"context"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// Format is the string converter.
type Format struct{}

var layout = &format.Layout{Schema: plan.Optional(plan.String)}

// NewDecoder implements format.Reader.
func (f Format) NewDecoder(context.Context) format.Decoder { return f }

// Decode implements format.Decoder.
func (Format) Decode(data []byte, cells *format.Cells) (*format.Layout, error) {
	if !utf8.Valid(data) {
		return nil, fault.BadRecord.Errorf("it is not text in UTF-8")
	}
	cells.Values = append(cells.Values, change.Bytes(data))
	return layout, nil
}
