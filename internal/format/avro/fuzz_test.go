package avro

import (
	"testing"

	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/formattest"
	"github.com/rowtide/rowtide/internal/format/json"
)

// FuzzReader checks that whatever is read, in whatever schema, makes cells that another format can write.
func FuzzReader(f *testing.F) {
	f.Add(`{"type":"record","name":"a.R","fields":[{"name":"x","type":["null",{"type":"map","values":"long"}],"default":null},`+
		`{"name":"y","type":{"type":"array","items":{"type":"enum","name":"E","symbols":["a"]}},"default":["a"]},`+
		`{"name":"z","type":["E","float",{"type":"fixed","name":"F","size":1,"logicalType":"decimal","scale":1}]}]}`,
		[]byte("\x02\x02\x02k\x04\x00\x02\x00\x00\x04\x07"))
	f.Add(`[{"type":"string","connect.default":"a","connect.parameters":{"b":"c"}},"null"]`, []byte("\x00\x02a"))
	f.Fuzz(func(t *testing.T, schema string, data []byte) {
		converter := Converter{Mapping: Mapping{Metadata: true}}
		whole, err := converter.wholeReader([]string{schema})
		if err != nil {
			return
		}
		known := &root{Layout: format.Layout{Schema: whole.schema}, reader: whole}
		var cells format.Cells
		layout, _ := (&decoder{roots: map[uint32]*root{0: known}}).Decode(append(make([]byte, headerSize), data...), &cells)
		if layout == nil {
			return
		}
		if _, err := formattest.Write(json.Format{Schemas: true}, layout, cells.Values); err != nil {
			t.Fatal(err)
		}
	})
}
