// Package text is Kafka Connect's StringConverter: it writes what Java's toString gives, and reads text in UTF-8.
package text

import (
	"context"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

// Format is the string converter.
type Format struct{}

// Properties declares the converter's options under a prefix, such as "key.converter.".
func (Format) Properties(prefix string) []config.Property {
	return []config.Property{{
		Name: prefix + "encoding", OldNames: []string{prefix + "converter.encoding"}, Default: "UTF-8",
		Value: config.OneOf("UTF-8").Also("UTF-8", "UTF8").Checked(), Help: "The encoding of the text.",
	},
		config.NoEffect(prefix+"schemas.enable", config.Bool, "It is an option of the JSON converter."),
	}
}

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
