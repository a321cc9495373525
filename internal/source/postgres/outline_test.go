package postgres

import (
	"slices"
	"testing"
)

func TestOutlinesTellWhatAReplicaNeeds(t *testing.T) {
	number, text, hidden := columnOutline{1, 'N', true}, columnOutline{2, 'S', true}, columnOutline{3, 'S', false}
	before := outline{columns: []columnOutline{number, text, hidden}, parts: []part{{10, "a", false}, {20, "b", false}}}
	before.outlineHead = outlineHead{Parts: digestOfParts(before.parts), Newest: 20}
	for name, test := range map[string]struct {
		alter func(*outline)
		want  shift
	}{
		"nothing":                   {func(*outline) {}, unaltered},
		"truncated":                 {func(o *outline) { o.Files++ }, unaltered},
		"column added":              {func(o *outline) { o.columns = append(o.columns, text) }, altered},
		"column dropped":            {func(o *outline) { o.columns[1] = columnOutline{} }, altered},
		"column renamed":            {func(o *outline) { o.columns[1].Name++ }, altered},
		"label or partition added":  {func(o *outline) { o.parts, o.Newest = append(o.parts, part{30, "c", false}), 30 }, altered},
		"rewritten":                 {func(o *outline) { o.Catalog, o.Files = 1, 1 }, rewritten},
		"column no longer excluded": {func(o *outline) { o.columns[2].Shown = true }, rewritten},
		"label or partition's file": {func(o *outline) { o.parts[0].Fact = "z" }, rewritten},
		"partition dropped":         {func(o *outline) { o.parts = o.parts[:1] }, rewritten},
		"partition attached":        {func(o *outline) { o.parts = append(o.parts, part{30, "c", true}) }, rewritten},
		"another kind of type":      {func(o *outline) { o.columns[1].Category = 'N' }, confused},
		"dropped and added":         {func(o *outline) { o.columns = []columnOutline{number, {}, hidden, text} }, confused},
		"renamed beside a gap":      {func(o *outline) { o.columns[2], o.columns[1].Name = columnOutline{}, 9 }, confused},
	} {
		after := outline{before.outlineHead, slices.Clone(before.columns), slices.Clone(before.parts)}
		test.alter(&after)
		if got := after.since(before.digest()); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}
