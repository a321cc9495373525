package avro_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/avro"
	"github.com/rowtide/rowtide/internal/format/formattest"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// fixture is a value converter and its registry.
type fixture struct {
	avro.Converter
	t      testing.TB
	server *srfake.Registry
}

// newFixture takes options as NAME=VALUE, in which URL stands for the registry's.
func newFixture(t testing.TB, options ...string) *fixture {
	t.Helper()
	f := &fixture{t: t, server: srfake.New()}
	t.Cleanup(f.server.Close)
	values := config.Values{"schema.registry.url": f.server.URL()}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		values[name] = strings.ReplaceAll(value, "URL", f.server.URL())
	}
	if report := f.Properties("").Apply(values, config.Providers{}); len(report.Problems)+len(report.Warnings) > 0 {
		t.Fatal(report.Problems, report.Warnings)
	}
	return f
}

func (f *fixture) write(schema *plan.Schema, cells ...change.Value) ([]byte, error) {
	return formattest.Write(f.To(f.t.Context(), plan.Text("t")), &format.Layout{Schema: schema}, cells)
}

// read returns a value in JSON.
func (f *fixture) read(data []byte) (string, error) {
	var cells format.Cells
	layout, err := f.NewDecoder(f.t.Context()).Decode(data, &cells)
	if layout == nil {
		return "none", err
	}
	written, err := formattest.Write(json.Format{NumericDecimals: true}, layout, cells.Values)
	return string(written), err
}

// register returns the header of values in a schema.
func (f *fixture) register(subject, schema string, references ...sr.SchemaReference) []byte {
	f.t.Helper()
	id, _, err := f.server.RegisterSchema(subject, sr.Schema{Schema: schema, References: references})
	if err != nil {
		f.t.Fatal(err)
	}
	return binary.BigEndian.AppendUint32([]byte{0}, uint32(id))
}

func record(name string, fields ...plan.Field) *plan.Schema {
	return &plan.Schema{Type: plan.Struct, Name: name, Fields: fields}
}

func field(name string, schema *plan.Schema) plan.Field {
	return plan.Field{Name: name, Schema: schema}
}

var (
	present = change.Bool(true)
	null    = change.Value{}
	row     = record("shop.Value", field("id", plan.Required(plan.Int32)))
)

func wantError(t *testing.T, err error, class fault.Class, parts ...string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class {
		t.Fatalf("got %v of class %d, want class %d with %q", err, fault.ClassOf(err), class, parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}
