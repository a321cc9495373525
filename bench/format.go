package main

import (
	"strconv"

	"github.com/rowtide/rowtide/test/servers"
)

// A format is how keys and values are written to a topic.
type format struct {
	// cost is about how many times longer Debezium takes over an event than with the cheapest.
	cost int
}

var formats = map[string]format{"json": {cost: 1}, "schemas": {cost: 2}, "avro": {cost: 2}}

// converters returns the properties that make a contestant write or read the race's format.
func (r *race) converters(contestant string) (servers.Properties, error) {
	settings := servers.Properties{"": servers.JSONConverter, ".schemas.enable": strconv.FormatBool(r.format == "schemas")}
	if r.format == "avro" {
		schemas, err := shared(r.arena, "registry", startRegistry)
		if err != nil {
			return nil, err
		}
		settings = schemas.converter(contestants[contestant])
	}
	both := servers.Properties{}
	for name, value := range settings {
		both["key.converter"+name], both["value.converter"+name] = value, value
	}
	return both, nil
}

// chains return the transforms of a connector, given the topic that its records must end up on.
var chains = map[string]func(topic string) servers.Properties{
	"plain": func(string) servers.Properties { return nil },

	// The commonest chain: unwrap, a router and a rename.
	"unwrap": func(string) servers.Properties {
		return servers.Properties{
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
		}
	},

	// The table as an outbox, whose payload is its JSON column.
	"outbox": func(topic string) servers.Properties {
		return servers.Properties{
			"transforms":                                          "outbox",
			"transforms.outbox.type":                              "io.debezium.transforms.outbox.EventRouter",
			"transforms.outbox.table.field.event.id":              "token",
			"transforms.outbox.table.field.event.key":             "id",
			"transforms.outbox.table.field.event.payload":         "attributes",
			"transforms.outbox.table.expand.json.payload":         "true",
			"transforms.outbox.table.fields.additional.placement": "status:header:eventType,note:envelope",
			"transforms.outbox.route.by.field":                    "status",
			"transforms.outbox.route.topic.replacement":           topic,
			"key.converter":                                       "org.apache.kafka.connect.storage.StringConverter",
		}
	},
}
