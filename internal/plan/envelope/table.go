package envelope

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

var opCodes = [...]string{
	change.Read: "r", change.Create: "c", change.Update: "u", change.Delete: "d", change.Truncate: "t",
	change.Describe: "r", change.Copy: "r",
}

// image is one of a change's rows, planned as a key and as a value.
type image struct{ key, value plan.Node }

// tableEvent holds what the records of one change to a table are made from.
type tableEvent struct {
	*planner
	table                  *change.Table
	topic                  string
	before, after, missing image
	copied                 bool
}

func (p *planner) tableEvents(variant plan.Variant) ([]plan.Shape, error) {
	event := tableEvent{planner: p, table: variant.Table, topic: p.Topics.ofTable(variant.Table), copied: variant.Op == change.Read}
	if err := p.topics.claim(event.topic, variant.Table); err != nil {
		return nil, err
	}
	if p.origin.Documents {
		return event.document(variant), nil
	}
	var err error
	if event.after, err = event.image(plan.After); err != nil {
		return nil, err
	}
	event.missing = image{value: plan.Node{Schema: event.after.value.Schema, Expr: plan.Null}}
	event.before = event.missing
	if variant.HasBefore {
		if event.before, err = event.image(plan.Before); err != nil {
			return nil, err
		}
	}
	if variant.KeyChanged {
		return event.keyChange(variant.Counted), nil
	}
	return event.records(variant.Op, p.transactionBlock(variant.Counted, 0)), nil
}

// keyChange moves a row from one key to another. Each record names the other key in a header.
func (e tableEvent) keyChange(counted bool) []plan.Shape {
	var shapes []plan.Shape
	creates := int64(0)
	if !e.skips(change.Create) {
		creates = 1
		shapes = e.records(change.Create, e.transactionBlock(counted, 0), plan.Member{Name: OldKeyHeader, Node: e.before.key})
	}
	if e.skips(change.Delete) {
		return shapes
	}
	deletion := e.records(change.Delete, e.transactionBlock(counted, creates), plan.Member{Name: NewKeyHeader, Node: e.after.key})
	return append(deletion, shapes...)
}

func (e tableEvent) records(op change.Op, transaction plan.Member, headers ...plan.Member) []plan.Shape {
	before, after := e.missing, e.after
	key := after.key
	switch op {
	case change.Update:
		before = e.before
	case change.Delete:
		before, after, key = e.before, e.missing, e.before.key
	case change.Truncate:
		after, key = e.missing, plan.Node{}
	default:
	}
	value := plan.NewStruct(e.named(e.topic+".Envelope", 2),
		plan.Member{Name: "before", Node: before.value},
		plan.Member{Name: "after", Node: after.value},
		e.sourceBlock(e.table),
		transaction,
		Text("op", opCodes[op]),
		Field("ts_ms", plan.Optional(plan.Int64), nowMillis),
		Field("ts_us", plan.Optional(plan.Int64), nowMicros),
		Field("ts_ns", plan.Optional(plan.Int64), plan.Now),
	)
	return e.send(op, key, value, headers...)
}

// send returns an event's record, and the tombstone that may follow it.
func (e tableEvent) send(op change.Op, key, value plan.Node, headers ...plan.Member) []plan.Shape {
	record := plan.Shape{
		Topic:     plan.Text(e.topic),
		Key:       key,
		Value:     value,
		Headers:   append(headers, e.context...),
		Broadcast: op == change.Truncate,
		Notice:    op == change.Describe || op == change.Copy,
	}
	if op != change.Delete || !e.Tombstones {
		return []plan.Shape{record}
	}
	tombstone := record
	tombstone.Value, tombstone.Follows = plan.Node{}, record.Value
	return []plan.Shape{record, tombstone}
}

func (e tableEvent) image(row plan.Image) (image, error) {
	var shown []int
	for index, column := range e.table.Columns {
		if !column.KeyOnly {
			shown = append(shown, index)
		}
	}
	planValue := e.Columns.Value
	if e.copied {
		planValue = e.Columns.CopiedValue
	}
	values, err := e.fields(row, shown, planValue)
	if err != nil {
		return image{}, err
	}
	like := e.named(e.topic+".Value", 0)
	like.Optional = true
	planned := image{value: plan.NewStruct(like, values...)}
	if len(e.table.Key) == 0 {
		return planned, nil
	}
	keys, err := e.fields(row, e.table.Key, e.Columns.Key)
	planned.key = plan.NewStruct(e.named(e.topic+".Key", 0), keys...)
	return planned, err
}

func (e tableEvent) fields(
	row plan.Image, columns []int, planColumn func(*change.Table, plan.Column) (plan.Node, error),
) ([]plan.Member, error) {
	members := make([]plan.Member, len(columns))
	owners := map[string]string{}
	for i, index := range columns {
		name := e.table.Columns[index].Name
		field := e.FieldNames.FieldName(name)
		if owner, taken := owners[field]; taken {
			return nil, fault.Operator.Errorf("columns %q and %q would both become the field %q; "+
				"set field.name.adjustment.mode=avro_unicode, or put one in column.exclude.list", owner, name, field)
		}
		owners[field] = name
		node, err := planColumn(e.table, plan.Column{Image: row, Index: index})
		if err != nil {
			return nil, err
		}
		members[i] = plan.Member{Name: field, Node: node}
	}
	return members, nil
}
