package envelope

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// transactionBlock plans a record's place in its transaction, given how many records of the same change follow.
func (p *planner) transactionBlock(counted bool, following int64) plan.Member {
	earlier := func(order int64) int64 { return order - following }
	block := plan.NewStruct(plan.Schema{Optional: true, Name: "event.block", Version: 1},
		p.transactionID(),
		Field("total_order", plan.Required(plan.Int64), arithmetic(plan.Order, earlier)),
		Field("data_collection_order", plan.Required(plan.Int64), arithmetic(plan.TableOrder, earlier)),
	)
	if !counted {
		block.Expr = plan.Null
	}
	return plan.Member{Name: "transaction", Node: block}
}

func (p *planner) transactionID() plan.Member {
	return Field("id", plan.Required(plan.String), p.origin.TransactionID)
}

// boundary plans the BEGIN or END record of the transaction topic.
func (p *planner) boundary(op change.Op) plan.Shape {
	tally := plan.NewStruct(plan.Schema{Optional: true, Name: "event.collection", Version: 1},
		Field("data_collection", plan.Required(plan.String), plan.Item{}),
		Field("event_count", plan.Required(plan.Int64), plan.Item{}),
	)
	status, total, tallies := "BEGIN", plan.Null, plan.Null
	if op == change.Commit {
		status, total = "END", plan.Order
		tallies = plan.Each{Of: plan.Column{Image: plan.After}, Value: tally.Expr}
	}
	return plan.Shape{
		Topic: plan.Text(p.Topics.ofTransactions()),
		Key:   plan.NewStruct(p.named("io.debezium.connector.common.TransactionMetadataKey", 1), p.transactionID()),
		Value: plan.NewStruct(p.named("io.debezium.connector.common.TransactionMetadataValue", 1),
			Text("status", status),
			p.transactionID(),
			Field("event_count", plan.Optional(plan.Int64), total),
			Field("data_collections", &plan.Schema{Type: plan.Array, Optional: true, Items: tally.Schema}, tallies),
			Field("ts_ms", plan.Required(plan.Int64), commitMillis),
		),
	}
}
