package main

import (
	"context"

	"github.com/rowtide/rowtide/test/servers"
)

// unwrap is backlog with the commonest chain of transforms. The audit needs each row's op, and the trial's own topic.
func unwrap(ctx context.Context, t *trial, count int) (figures, error) {
	t.config = t.config.With(servers.Properties{
		"transforms":             "unwrap,route,rename",
		"transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
		"transforms.unwrap.delete.tombstone.handling.mode": "rewrite",
		"transforms.unwrap.add.fields":                     "op",
		"transforms.unwrap.add.fields.prefix":              "",
		"transforms.route.type":                            "org.apache.kafka.connect.transforms.RegexRouter",
		"transforms.route.regex":                           `(.*)\.orders`,
		"transforms.route.replacement":                     "$1.orders",
		"transforms.rename.type":                           "org.apache.kafka.connect.transforms.ReplaceField$Value",
		"transforms.rename.renames":                        "customer_id:customer",
	})
	return backlog(100)(ctx, t, count)
}

// outbox treats the table as an outbox, whose payload is its JSON column.
func outbox(ctx context.Context, t *trial, count int) (figures, error) {
	t.config = t.config.With(servers.Properties{
		"transforms":                                          "outbox",
		"transforms.outbox.type":                              "io.debezium.transforms.outbox.EventRouter",
		"transforms.outbox.table.field.event.id":              "token",
		"transforms.outbox.table.field.event.key":             "id",
		"transforms.outbox.table.field.event.payload":         "attributes",
		"transforms.outbox.table.expand.json.payload":         "true",
		"transforms.outbox.table.fields.additional.placement": "status:header:eventType,note:envelope",
		"transforms.outbox.route.by.field":                    "status",
		"transforms.outbox.route.topic.replacement":           t.topic,
		"key.converter":                                       "org.apache.kafka.connect.storage.StringConverter",
	})
	return catchUp(ctx, t, count, 100, span{created, firstFreeID, count})
}
