package main

import (
	"context"
	"maps"

	"github.com/rowtide/rowtide/test/servers"
)

// A workerKind is all that tells one worker from another.
type workerKind struct {
	contestant, network, delivery string
	// plugin is the connector that Kafka Connect has beside PostgreSQL's. Each adds to its start time and its memory.
	plugin string
	avro   bool
	// shared workers go on to later cells, so their peak memory tells nothing about one.
	shared bool
}

// worker returns a contestant's worker for the race, which is also that of its warm-up.
func (r *race) worker(ctx context.Context, contestant string) (*servers.Worker, error) {
	kind := r.workerKind(contestant)
	if worker := r.arena.workers[kind]; worker != nil {
		return worker, nil
	}
	if contestants[contestant].runsOnConnect() { // One idle JVM is enough.
		r.arena.dismiss(func(other workerKind) bool { return other.shared })
	}
	kafka, err := r.arena.kafka(ctx)
	if err != nil {
		return nil, err
	}
	options, err := kind.install(ctx)
	if err != nil {
		return nil, err
	}
	options.Properties = options.Properties.With(servers.Properties{"bootstrap.servers": kafka.address(kind.network)})
	if kind.delivery == "at-least-once" {
		options.Properties["exactly.once.source.support"] = "disabled"
	}
	worker, err := servers.StartWorker(ctx, kafka.Kafka, options)
	if err == nil {
		r.arena.workers[kind] = worker
	}
	return worker, err
}

func (r *race) workerKind(contestant string) workerKind {
	kind := workerKind{contestant: contestant, network: r.network, delivery: r.delivery}
	if contestants[contestant].runsOnConnect() {
		kind.plugin, kind.avro, kind.shared = r.source, r.format == "avro", !r.isHeadline
		if r.does("sink") {
			kind.plugin = "jdbc"
		}
	}
	return kind
}

func (k workerKind) install(ctx context.Context) (servers.WorkerOptions, error) {
	if !contestants[k.contestant].runsOnConnect() {
		return servers.WorkerOptions{}, nil
	}
	options, err := servers.DebeziumWorker(ctx, contestants[k.contestant].javaFlags...)
	if err != nil {
		return options, err
	}
	if err := options.AddDebezium(ctx, k.plugin); err != nil || !k.avro {
		return options, err
	}
	return options, options.AddApicurio(ctx)
}

// dismissWorkers ends the workers of a cell. Shared ones stay, unless a failure may have left connectors on them.
func (a *arena) dismissWorkers(all bool) {
	a.dismiss(func(kind workerKind) bool { return all || !kind.shared })
}

func (a *arena) dismiss(goes func(workerKind) bool) {
	maps.DeleteFunc(a.workers, func(kind workerKind, worker *servers.Worker) bool {
		if goes(kind) {
			worker.Close()
		}
		return goes(kind)
	})
}
