package draft

import (
	"context"
	"errors"
	"slices"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
	topics "github.com/rowtide/rowtide/internal/source/kafka"
)

// Types says what the destination would make of each captured table, if it had none of them yet.
func (d Desk) Types(ctx context.Context, draft Draft) (Mapping, error) {
	r, err := d.resolve(draft)
	if err != nil {
		return Mapping{}, err
	}
	if r.destination.id == "" {
		return Mapping{}, errors.New("types depend on the destination, so it cannot be empty")
	}
	mapping := Mapping{Overridable: r.isDirect() && !r.source.lists.documents, Tables: []MappedTable{}}
	parsed, report := r.parse()
	if parsed == nil {
		mapping.Problems = problemsOf(report.Problems)
		return mapping, nil
	}
	tables, outlines, problems := r.outline(ctx, parsed)
	for i, outline := range outlines {
		outline.Name = parsed.Redact(outline.Name)
		mapping.Tables = append(mapping.Tables, mapped(tables[i], outline))
	}
	slices.SortFunc(mapping.Tables, func(a, b MappedTable) int { return a.compare(b.Name) })
	mapping.Problems = problemsOf(problems)
	return mapping, nil
}

// outline has an entry for each table, unless there are problems.
func (r *resolution) outline(ctx context.Context, parsed *connector.Connector) (tables []*change.Table, outlines []sink.Outline, _ fault.Problems) {
	listings, problems := parsed.List(ctx)
	if len(problems) > 0 {
		return nil, nil, problems
	}
	for _, listing := range listings {
		if len(listing.Table.Columns) > 0 {
			tables = append(tables, listing.Table)
		}
	}
	if r.isDirect() {
		outlines, problems = parsed.OutlineTables(ctx, tables)
		return tables, outlines, problems
	}
	planner, _, _ := parsed.Records(ctx)
	for _, table := range tables {
		shape, err := firstShape(planner, table)
		outline := outlineTopic(shape)
		if err != nil {
			outline.Problems = fault.Problems{{Message: parsed.Redact(err.Error())}}
		}
		if r.source.lists.documents {
			outline.Columns = nil
		}
		outlines = append(outlines, outline)
	}
	return tables, outlines, nil
}

// firstShape returns that of a snapshot's record. It has no topic and no value if those depend on the data.
func firstShape(planner plan.Planner, table *change.Table) (plan.Shape, error) {
	shapes, err := planner(plan.Variant{Table: table, Op: change.Read})
	if len(shapes) == 0 {
		return plan.Shape{}, err
	}
	return shapes[0], shapes[0].Failure()
}

// outlineTopic describes the row in a record.
func outlineTopic(shape plan.Shape) (outline sink.Outline) {
	if topic, fixed := shape.Topic.(plan.Const); fixed {
		outline.Name = string(topic.Bytes())
	}
	row := shape.Value
	if row.Schema == nil {
		return outline
	}
	if topics.EnvelopeOf(row.Schema) != nil {
		if after, found := row.Field("after"); found {
			row = after
		}
	}
	for _, field := range row.Schema.Fields {
		_, isKey := shape.Key.Field(field.Name)
		name := typeName(field.Schema)
		outline.Columns = append(outline.Columns, sink.OutlinedColumn{Name: field.Name, Type: name, Default: name, Key: isKey})
	}
	return outline
}

func typeName(schema *plan.Schema) string {
	logical, plain := browse.TypeNames(schema)
	if logical == plain || schema.Type == plan.Array {
		return logical
	}
	return logical + " as " + plain
}

func mapped(table *change.Table, outline sink.Outline) MappedTable {
	result := MappedTable{Name: nameOf(table), Target: outline.Name, Columns: []MappedColumn{}, Problems: problemsOf(outline.Problems)}
	for i, problem := range result.Problems {
		if problem.Property != "" {
			result.Problems[i].Property = connector.SinkPrefix + problem.Property
		}
	}
	for _, column := range outline.Columns {
		next := MappedColumn{Name: column.Name, Type: column.Type, Default: column.Default, Key: column.Key}
		if at := slices.IndexFunc(table.Columns, func(c change.Column) bool { return c.Name == column.Name }); at >= 0 {
			next.SourceType = sourceType(table.Columns[at])
		}
		result.Columns = append(result.Columns, next)
	}
	return result
}
