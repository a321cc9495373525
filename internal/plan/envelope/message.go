package envelope

import "github.com/rowtide/rowtide/internal/plan"

// message plans an entry that an application wrote into the source's log.
func (p *planner) message(variant plan.Variant) plan.Shape {
	prefix := Field("prefix", plan.Optional(plan.String), plan.Column{Image: plan.After, Index: 0})
	content := plan.Member{Name: "content", Node: p.Columns.Content(plan.Column{Image: plan.After, Index: 1})}
	return plan.Shape{
		Topic: plan.Text(p.Topics.Prefix + ".message"),
		Key:   plan.NewStruct(p.connectorSchema("MessageKey"), prefix),
		Value: plan.NewStruct(p.connectorSchema("MessageValue"),
			Text("op", "m"),
			Field("ts_ms", plan.Optional(plan.Int64), nowMillis),
			p.sourceBlock(nil),
			p.transactionBlock(variant.Counted, 0),
			plan.Member{Name: "message", Node: plan.NewStruct(p.connectorSchema("Message"), prefix, content)},
		),
	}
}

func (p *planner) heartbeat() plan.Shape {
	return plan.Shape{
		Topic: plan.Text(p.Topics.ofHeartbeats()),
		Key:   plan.NewStruct(p.named("io.debezium.connector.common.ServerNameKey", 1), Text("serverName", p.Topics.Prefix)),
		Value: plan.NewStruct(p.named("io.debezium.connector.common.Heartbeat", 1),
			Field("ts_ms", plan.Required(plan.Int64), nowMillis)),
	}
}
