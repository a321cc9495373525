package main

import (
	"context"

	"github.com/rowtide/rowtide/test/servers"
)

// A contestant is a product with its settings.
type contestant struct {
	name string
	// worker installs or builds the product, and tells how to start it.
	worker func(context.Context) (servers.WorkerOptions, error)
	// connector is added to the config that all contestants share.
	connector servers.Properties
}

func (c contestant) String() string { return c.name }

const rowtide = "rowtide"

// lz4 is Rowtide's only setting, so that the broker has the same bytes to store
// from it as from tuned Debezium.
var lz4 = servers.Properties{"producer.override.compression.type": "lz4"}

// Debezium delivers at least once, and Rowtide exactly once: each product's default.
var contestants = []contestant{
	{
		name:   "default",
		worker: debezium("-Xms256m", "-Xmx2g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"), // As in Kafka's start script.
	},
	{
		name:   "tuned",
		worker: debezium("-Xms256m", "-Xmx2g", "-XX:+UseParallelGC"),
		connector: lz4.With(servers.Properties{
			"max.batch.size":               "8192",
			"max.queue.size":               "32768",
			"poll.interval.ms":             "5",
			"snapshot.fetch.size":          "20000",
			"producer.override.batch.size": "1000000",
			"producer.override.linger.ms":  "5",
		}),
	},
	{
		name:      rowtide,
		worker:    func(context.Context) (servers.WorkerOptions, error) { return servers.WorkerOptions{}, nil },
		connector: lz4,
	},
}

func debezium(javaFlags ...string) func(context.Context) (servers.WorkerOptions, error) {
	return func(ctx context.Context) (servers.WorkerOptions, error) {
		return servers.DebeziumWorker(ctx, javaFlags...)
	}
}
