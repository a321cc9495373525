package text_test

import (
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/formattest"
	"github.com/rowtide/rowtide/internal/format/text"
	"github.com/rowtide/rowtide/internal/plan"
)

func TestStructIsWrittenAsJavaPrintsIt(t *testing.T) {
	word, present, null := plan.Optional(plan.String), change.Bool(true), change.Value{}
	layout := &format.Layout{Schema: &plan.Schema{Type: plan.Struct, Fields: []plan.Field{
		{Name: "data", Schema: plan.Optional(plan.Bytes)},
		{Name: "inner", Schema: &plan.Schema{Type: plan.Struct, Optional: true}},
		{Name: "map", Schema: &plan.Schema{Type: plan.Map, Optional: true, Keys: word, Items: word}},
		{Name: "day", Schema: &plan.Schema{Type: plan.Int32, Optional: true, Name: "org.apache.kafka.connect.data.Date"}},
	}}}
	entries := change.List(change.String("a"), null, change.String("b"), change.String("c"))
	for want, cells := range map[string][]change.Value{
		"Struct{}": {present, null, null, null, null},
		"Struct{inner=Struct{},map={a=null, b=c},day=Sat Aug 01 00:00:00 UTC 2026}": {present, null, present, entries, change.Int(20666)},
	} {
		if got, err := formattest.Write(text.Format{}, layout, cells); string(got) != want || err != nil {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
	_, err := formattest.Write(text.Format{}, layout, []change.Value{present, change.String("x"), null, null, null})
	if fault.ClassOf(err) != fault.BadRecord {
		t.Errorf("bytes gave %v", err)
	}
}
