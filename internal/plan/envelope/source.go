package envelope

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// Version is the Debezium release whose format the events follow. Consumers find it in source.version.
const Version = "3.7.1.Final"

var (
	nowMillis    = arithmetic(plan.Now, func(nanos int64) int64 { return nanos / 1e6 })
	nowMicros    = arithmetic(plan.Now, func(nanos int64) int64 { return nanos / 1e3 })
	commitMillis = arithmetic(plan.Time, func(micros int64) int64 { return micros / 1e3 })
	commitNanos  = arithmetic(plan.Time, func(micros int64) int64 { return micros * 1e3 })
)

func arithmetic(of plan.Expr, function func(int64) int64) plan.Expr {
	return plan.Call{Of: of, Func: func(_ *plan.Env, value change.Value) change.Value {
		return change.Int(function(value.Number))
	}}
}

var markerNames = [...]change.Value{
	change.Streamed:     change.String("false"),
	change.Copied:       change.String("true"),
	change.FirstInTable: change.String("first_in_data_collection"),
	change.LastInTable:  change.String("last_in_data_collection"),
	change.First:        change.String("first"),
	change.Last:         change.String("last"),
	change.Backfilled:   change.String("incremental"),
}

func (p *planner) sourceBlock(table *change.Table) plan.Member {
	markerSchema := &plan.Schema{
		Type:     plan.String,
		Optional: true,
		Name:     plan.EnumName,
		Version:  1,
		Parameters: []plan.Parameter{
			{Name: "allowed", Value: "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"},
		},
		Default: plan.Text("false"),
	}
	names, like := &markerNames, p.connectorSchema("Source")
	if p.origin.Documents {
		names, like = &documentMarkerNames, p.named("io.debezium.connector.mongo.Source", 1)
	}
	marker := plan.Call{Of: plan.Marker, Func: func(_ *plan.Env, value change.Value) change.Value {
		return names[value.Number]
	}}
	fields := append([]plan.Member{
		Text("version", Version),
		Text("connector", p.origin.Connector),
		Text("name", p.Topics.Prefix),
		Field("ts_ms", plan.Required(plan.Int64), commitMillis),
		Field("snapshot", markerSchema, marker),
		Field("db", plan.Required(plan.String), p.database(table)),
		Field("sequence", plan.Optional(plan.String), p.origin.Sequence),
		Field("ts_us", plan.Optional(plan.Int64), plan.Time),
		Field("ts_ns", plan.Optional(plan.Int64), commitNanos),
	}, p.origin.Fields(table)...)
	return plan.Member{Name: "source", Node: plan.NewStruct(like, fields...)}
}

func (p *planner) connectorSchema(name string) plan.Schema {
	return p.named("io.debezium.connector."+p.origin.Connector+"."+name, 1)
}

func (p *planner) database(table *change.Table) plan.Expr {
	switch {
	case p.origin.Database != "":
		return plan.Text(p.origin.Database)
	case table != nil:
		return plan.Text(table.Database)
	default:
		return definedDatabase
	}
}

// TableName returns the field "table" for a source whose only events without a table are definitions.
func TableName(table *change.Table) plan.Member {
	if table == nil {
		return Field("table", plan.Optional(plan.String), definedTables)
	}
	return Field("table", plan.Optional(plan.String), plan.Text(table.Name))
}
