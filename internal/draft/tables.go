package draft

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// Tables lists all that a draft's source could capture.
func (d Desk) Tables(ctx context.Context, draft Draft) (Inventory, error) {
	r, err := d.resolve(Draft{Config: draft.Config})
	if err != nil {
		return Inventory{}, err
	}
	lists := r.source.lists
	for _, property := range lists.replaced {
		r.set(property, "")
	}
	inventory := Inventory{Documents: lists.documents, Tables: []Table{}}
	parsed, report := r.parse()
	var listings []source.Listing
	if parsed != nil {
		listings, report.Problems = parsed.List(ctx)
	}
	if inventory.Problems = problemsOf(report.Problems); len(inventory.Problems) > 0 {
		return inventory, nil
	}

	namesakes := map[string]int{}
	for _, listing := range listings {
		namesakes[lists.identity(nameOf(listing.Table))]++
	}
	for _, listing := range listings {
		if name := nameOf(listing.Table); namesakes[lists.identity(name)] > 1 {
			listing.Problems = append(listing.Problems, fault.Problem{Property: lists.replaced[0], Message: fmt.Sprintf(
				"%s cannot tell table %s from another of nearly the same name, so choosing one captures both; rename one of them",
				lists.replaced[0], name)})
		}
		inventory.Tables = append(inventory.Tables, tableOf(listing, lists.documents))
	}
	slices.SortFunc(inventory.Tables, func(a, b Table) int { return a.compare(b.Name) })
	return inventory, nil
}

func nameOf(table *change.Table) Name { return Name{cmp.Or(table.Schema, table.Database), table.Name} }

func (n Name) compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Schema, other.Schema), cmp.Compare(n.Table, other.Table))
}

func tableOf(listing source.Listing, documents bool) Table {
	table := Table{Name: nameOf(listing.Table), Key: []string{}, Columns: []Column{}, Problems: problemsOf(listing.Problems)}
	if listing.Rows >= 0 {
		table.Rows = new(listing.Rows)
	}
	if documents {
		return table
	}
	for _, column := range listing.Table.Columns {
		table.Columns = append(table.Columns, Column{Name: column.Name, Type: sourceType(column), Nullable: column.Nullable})
	}
	for _, index := range listing.Table.Key {
		table.Key = append(table.Key, table.Columns[index].Name)
	}
	return table
}

func sourceType(column change.Column) string {
	return cmp.Or(column.Declared.SQL, strings.ToLower(column.Declared.Name))
}
