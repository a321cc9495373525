package main

import "github.com/rowtide/rowtide/test/servers"

// The contestants' names, as -only and the results have them.
const (
	rowtide         = "rowtide"
	debezium        = "debezium"
	untunedDebezium = "untuned-debezium"
	pipedCopy       = "piped-copy"
	copyAlone       = "copy-alone"
	subscription    = "subscription"
	consoleConsumer = "console-consumer"
)

// A contestant is a product with its settings.
type contestant struct {
	title string
	// javaFlags are set for those that run on Kafka Connect.
	javaFlags []string
	// source and sink are added to the configs that all contestants share.
	source, sink servers.Properties
	// partitioned is added to source where a topic has many partitions.
	partitioned servers.Properties
}

// lz4 is Rowtide's only setting, so that the broker has the same bytes to store from it as from tuned Debezium.
var lz4 = servers.Properties{"producer.override.compression.type": "lz4"}

// Debezium delivers at least once, and Rowtide exactly once: each product's default.
var contestants = map[string]contestant{
	rowtide: {title: "Rowtide", source: lz4},
	debezium: {
		title:     "Debezium",
		javaFlags: []string{"-Xms256m", "-Xmx2g", "-XX:+UseParallelGC"},
		source: lz4.With(servers.Properties{
			"max.batch.size":               "8192",
			"max.queue.size":               "32768",
			"poll.interval.ms":             "5",
			"snapshot.fetch.size":          "20000",
			"producer.override.batch.size": "1000000",
			"producer.override.linger.ms":  "5",
		}),
		// Each partition's open batch takes its full size from this buffer, and the default has room for 33.
		// With thousands of small topics, the default is the faster.
		partitioned: servers.Properties{"producer.override.buffer.memory": "268435456"},
		sink: servers.Properties{
			"batch.size":                                  "5000",
			"use.reduction.buffer":                        "true",
			"dialect.postgres.unnest.insert.enabled":      "true",
			"consumer.override.max.poll.records":          "5000",
			"consumer.override.max.partition.fetch.bytes": "20000000",
		},
	},
	untunedDebezium: {
		title:     "Untuned Debezium",
		javaFlags: []string{"-Xms256m", "-Xmx2g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"}, // As in Kafka's start script.
	},
	pipedCopy:       {title: "`COPY` piped into `COPY`"},
	copyAlone:       {title: "`COPY TO` alone"},
	subscription:    {title: "A subscription"},
	consoleConsumer: {title: "Kafka's console consumer"},
}

func (c contestant) runsOnConnect() bool { return c.javaFlags != nil }
