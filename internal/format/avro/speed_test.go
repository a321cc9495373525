package avro_test

import (
	"fmt"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/formattest"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// passes returns functions that write and that read a row of a dozen columns.
func passes(t testing.TB, converter format.Converter) (write, read func()) {
	t.Helper()
	schema, cells := record("shop.Value"), []change.Value{present}
	for i := range 3 {
		tags := &plan.Schema{Type: plan.Array, Items: plan.Optional(plan.String)}
		schema.Fields = append(schema.Fields,
			field(fmt.Sprint("count", i), plan.Required(plan.Int64)), field(fmt.Sprint("note", i), plan.Optional(plan.String)),
			field(fmt.Sprint("weight", i), plan.Optional(plan.Float64)), field(fmt.Sprint("tags", i), tags))
		cells = append(cells, change.Int(1234567), change.String("Leave it with a neighbour"), change.Float(2.5),
			change.List(change.String("a"), null))
	}
	node := (&format.Layout{Schema: schema}).Node(plan.Column{Image: plan.After})
	encode, err := format.To(t.Context(), plan.Text("t"), converter).Compile(node)
	if err != nil {
		t.Fatal(err)
	}
	env, decoder := formattest.Env(cells...), converter.NewDecoder(t.Context())
	buffer, decoded := encode(nil, env), &format.Cells{}
	return func() { buffer = encode(buffer[:0], env) }, func() {
		decoded.Reset()
		if _, err := decoder.Decode(buffer, decoded); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRowCostsNoAllocation(t *testing.T) {
	write, read := passes(t, newFixture(t).Converter)
	if writing, reading := testing.AllocsPerRun(100, write), testing.AllocsPerRun(100, read); writing+reading > 0 {
		t.Errorf("writing allocates %v times, and reading %v", writing, reading)
	}
}

func BenchmarkRow(b *testing.B) {
	for name, converter := range map[string]format.Converter{"avro": newFixture(b).Converter, "json": json.Format{}} {
		write, read := passes(b, converter)
		for direction, pass := range map[string]func(){"write": write, "read": read} {
			b.Run(name+"/"+direction, func(b *testing.B) {
				for b.Loop() {
					pass()
				}
			})
		}
	}
}
