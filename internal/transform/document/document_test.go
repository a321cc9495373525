package document

import (
	standard "encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// expand returns a text as its struct is written, or "" if it has none.
func expand(t *testing.T, text string) string {
	t.Helper()
	var d Document
	outline, ok := d.Parse([]byte(text))
	if !ok {
		return ""
	}
	node, ok := d.Plan(outline, "payload", Rules{FieldName: strings.ToLower})
	if !ok {
		return ""
	}
	encode, err := json.Format{}.Compile(node)
	if err != nil {
		t.Fatal(err)
	}
	env := plan.Env{Change: &change.Change{}}
	written := encode(nil, &env)
	if env.Err() != nil {
		t.Fatal(env.Err())
	}
	return string(written)
}

var expansions = map[string]string{
	`{"Caf\u00e9": "a\tb", "n": 1E2, "big": 5000000000}`:    `{"café":"a\tb","n":100.0,"big":5000000000}`,
	`{"a": [{"x": 1, "y": 2}, {"y": 3, "z": [4]}], "b": 5}`: `{"a":[{"x":1,"y":2,"z":null},{"x":null,"y":3,"z":[4]}],"b":5}`,
	`{"a": [{"x": 1}, null, {"x": 2, "y": null}]}`:          `{"a":[{"x":1},null,{"x":2}]}`,
	`{"a": [{"o": {"x": 1}}, {"o": {"y": 2}}, {}]}`:         `{"a":[{"o":{"x":1,"y":null}},{"o":{"x":null,"y":2}},{"o":null}]}`,
	`{"a": 1, "A": 2}`:              "",
	`{"a": [{"x": 1}, {"x": 1.5}]}`: "",
	`{"a": "1", "b": 01}`:           "",
	`{"a": 1,}`:                     "",
	strings.Repeat(`{"a":`, maxDepth+1) + "1" + strings.Repeat("}", maxDepth+1): "",
}

func TestExpansionKeepsEveryValueOrNone(t *testing.T) {
	for text, want := range expansions {
		if got := expand(t, text); got != want {
			t.Errorf("%.80s became %.80s, want %s", text, got, want)
		}
	}
}

func TestDocumentsThatDifferOnlyInValuesShareAnOutlineAndAllocateNothing(t *testing.T) {
	var d Document
	outline, _ := d.Parse([]byte(`{"id": 1, "sum": 0.5, "lines": [{"sku": "a"}]}`))
	first, second := string(outline), []byte(`{"id":22,"sum":17.25,"lines":[{"sku":"b\n"},{"sku":"c"}]}`)
	allocations := testing.AllocsPerRun(10, func() { outline, _ = d.Parse(second) })
	if string(outline) != first || allocations > 0 {
		t.Errorf("got the outline %q with %v allocations, want %q with none", outline, allocations, first)
	}
}

func FuzzExpand(f *testing.F) {
	for text := range expansions {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := expand(t, text); got != "" && utf8.ValidString(text) && !standard.Valid([]byte(got)) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
