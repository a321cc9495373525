package envelope

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

const documentEngine = "mongodb"

// Document is a row of a DocumentTable. Any part but the ID may be null.
type Document struct {
	// ID and Text are the document's _id and the whole of it, as JSON.
	ID, Text change.Value
	// Updated is a JSON object of the fields that an update set. It is null unless the row describes an update.
	Updated change.Value
	// Removed is a list of paths. Truncated is one too, and each item's Number is the array's new size.
	Removed, Truncated change.Value
}

// The cells of a Document.
const (
	documentID = iota
	documentText
	documentUpdated
	documentRemoved
	documentTruncated
)

// DocumentTable returns the table that stands for a collection.
func DocumentTable(database, collection string) *change.Table {
	text := change.Type{Kind: change.Text}
	return &change.Table{
		Database: database, Name: collection, Engine: documentEngine, Key: []int{documentID},
		Columns: []change.Column{
			documentID:        {Name: "id", Type: text},
			documentText:      {Name: "document", Type: text, Nullable: true},
			documentUpdated:   {Name: "updatedFields", Type: text, Nullable: true},
			documentRemoved:   {Name: "removedFields", Type: text, Nullable: true},
			documentTruncated: {Name: "truncatedArrays", Type: text, Nullable: true},
		},
	}
}

// AppendTo returns the document's row. A delete has one as its Before, even if only the ID is known.
func (d *Document) AppendTo(batch *change.Batch) change.Row {
	row := batch.StartRow()
	for _, cell := range [...]change.Value{d.ID, d.Text, d.Updated, d.Removed, d.Truncated} {
		batch.Append(cell)
	}
	return row
}

// DocumentOf returns the ID and the Text of a change's new row, if its table is a DocumentTable.
func DocumentOf(batch *change.Batch, c *change.Change) (document Document, isDocument bool) {
	if c.Table.Engine != documentEngine {
		return Document{}, false
	}
	return Document{ID: batch.Value(c.After, documentID), Text: batch.Value(c.After, documentText)}, true
}

// MongoDB's connector marks only the end of a whole snapshot.
var documentMarkerNames = [len(markerNames)]change.Value{
	change.Streamed:     markerNames[change.Streamed],
	change.Copied:       markerNames[change.Copied],
	change.FirstInTable: markerNames[change.Copied],
	change.LastInTable:  markerNames[change.Copied],
	change.First:        markerNames[change.Copied],
	change.Last:         markerNames[change.Last],
	change.Backfilled:   markerNames[change.Backfilled],
}

var jsonText = &plan.Schema{Type: plan.String, Optional: true, Name: plan.JSONName, Version: 1}

func (e tableEvent) document(variant plan.Variant) []plan.Shape {
	before, after, keyed := plan.Null, plan.Null, plan.Before
	if variant.HasBefore {
		before = plan.Column{Image: plan.Before, Index: documentText}
	}
	if variant.Op != change.Delete && variant.Op != change.Truncate {
		after, keyed = plan.Column{Image: plan.After, Index: documentText}, plan.After
	}
	var key plan.Node
	if variant.Op != change.Truncate {
		id := plan.Column{Image: keyed, Index: documentID}
		key = plan.NewStruct(e.named(e.topic+".Key", 0), Field("id", plan.Required(plan.String), id))
	}
	return e.send(variant.Op, key, plan.NewStruct(e.named(e.topic+".Envelope", 0),
		Field("before", jsonText, before),
		Field("after", jsonText, after),
		updateDescription(variant.Op),
		e.sourceBlock(e.table),
		Field("op", plan.Optional(plan.String), plan.Text(opCodes[variant.Op])),
		Field("ts_ms", plan.Optional(plan.Int64), nowMillis),
		e.transactionBlock(variant.Counted, 0),
	))
}

func updateDescription(op change.Op) plan.Member {
	const space = "io.debezium.connector.mongodb.changestream."
	cell := func(index int) plan.Expr { return plan.Column{Image: plan.After, Index: index} }
	truncated := plan.NewStruct(plan.Schema{Name: space + "truncatedarray", Version: 1},
		Field("field", plan.Required(plan.String), plan.Item{}),
		Field("size", plan.Required(plan.Int32), plan.Item{}),
	)
	description := plan.NewStruct(plan.Schema{Optional: true, Name: space + "updatedescription", Version: 1},
		Field("removedFields", texts, plan.Each{Of: cell(documentRemoved), Value: plan.Item{}}),
		Field("updatedFields", jsonText, cell(documentUpdated)),
		Field("truncatedArrays", &plan.Schema{Type: plan.Array, Optional: true, Items: truncated.Schema},
			plan.Each{Of: cell(documentTruncated), Value: truncated.Expr}),
	)
	if op != change.Update {
		return Field("updateDescription", description.Schema, plan.Null)
	}
	// A replacement has none.
	return Field("updateDescription", description.Schema, plan.Case{On: cell(documentUpdated), Present: description.Expr})
}
