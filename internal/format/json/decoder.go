package json

import "github.com/rowtide/rowtide/internal/format"

// NewDecoder implements format.Reader.
func (f Format) NewDecoder() format.Decoder { panic("unwritten") }
