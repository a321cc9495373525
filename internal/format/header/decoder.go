package header

import "github.com/rowtide/rowtide/internal/format"

// NewDecoder implements format.Reader.
func (Simple) NewDecoder() format.Decoder { panic("unwritten") }
