package main

import (
	"context"

	"github.com/rowtide/rowtide/test/servers"
)

// A contestant is a product with its settings.
type contestant struct {
	name string
	// worker installs or builds the product, and tells how to start it.
	worker func(context.Context, []plugin) (servers.WorkerOptions, error)
	// connector and sink are added to the configs that all contestants share.
	connector, sink servers.Properties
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
		sink: servers.Properties{
			"batch.size":                                  "5000",
			"use.reduction.buffer":                        "true",
			"dialect.postgres.unnest.insert.enabled":      "true",
			"consumer.override.max.poll.records":          "5000",
			"consumer.override.max.partition.fetch.bytes": "20000000",
		},
	},
	{
		name:      rowtide,
		worker:    func(context.Context, []plugin) (servers.WorkerOptions, error) { return servers.WorkerOptions{}, nil },
		connector: lz4,
	},
}

// A plugin is one of Debezium's other connectors. A worker gets only those that it
// needs, since each adds to its start time and its memory.
type plugin struct{ name, version string }

var jdbcSink = plugin{"jdbc", "3.5.0.Final"}

func debezium(javaFlags ...string) func(context.Context, []plugin) (servers.WorkerOptions, error) {
	return func(ctx context.Context, plugins []plugin) (servers.WorkerOptions, error) {
		options, err := servers.DebeziumWorker(ctx, javaFlags...)
		if err != nil {
			return servers.WorkerOptions{}, err
		}
		for _, plugin := range plugins {
			folder, err := servers.InstallDebezium(ctx, plugin.name, plugin.version)
			if err != nil {
				return servers.WorkerOptions{}, err
			}
			options.Properties["plugin.path"] += "," + folder
		}
		return options, nil
	}
}
