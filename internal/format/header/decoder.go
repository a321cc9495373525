package header

import (
	"context"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// NewDecoder implements format.Reader. The notation has no schema, and Connect's converter guesses one from a value's
// looks. This one does not: a header is a string, or bytes if it is not UTF-8, unless its layout is known otherwise.
func (Simple) NewDecoder(context.Context) format.Decoder { return &decoder{} }

type decoder struct{ json.Guided }

var (
	textLayout  = &format.Layout{Schema: plan.Optional(plan.String)}
	bytesLayout = &format.Layout{Schema: plan.Optional(plan.Bytes)}
)

// Decode implements format.Decoder.
func (*decoder) Decode(data []byte, cells *format.Cells) (*format.Layout, error) {
	cells.Values = append(cells.Values, change.Bytes(data))
	if utf8.Valid(data) {
		return textLayout, nil
	}
	return bytesLayout, nil
}
