package main

import (
	"context"

	"github.com/rowtide/rowtide/test/servers"
)

// drainTopic is timed from registering a sink on a filled topic until its replica is complete.
func (r *race) drainTopic(ctx context.Context) ([]figures, error) {
	filled, err := r.fillTopic(ctx)
	if err != nil {
		return nil, err
	}
	return eachTurn(r, func(_ int, contestant string) (figures, error) {
		target, err := r.newReplica(ctx)
		if err != nil {
			return nil, err
		}
		sink, err := r.newSinkConnector(ctx, contestant, filled.names[0], target)
		if err != nil {
			return nil, err
		}
		w := sink.watchedBy(startWatch(r.size, filled.broker, target.server))
		if err := sink.start(ctx); err != nil {
			return nil, err
		}
		if err := target.await(ctx, filled.dataset, filled.ending, sink.failure); err != nil {
			return nil, err
		}
		measured := w.lap()
		if err := target.audit(ctx, filled.dataset); err != nil {
			return nil, err
		}
		if err := sink.close(ctx); err != nil {
			return nil, err
		}
		return measured, target.quieten(ctx)
	})
}

func (r *race) newSinkConnector(ctx context.Context, contestant, topic string, target *replica) (*connector, error) {
	sink, err := r.newConnector(ctx, contestant)
	if err != nil {
		return nil, err
	}
	converters, err := r.converters(contestant)
	sink.config = target.sink.With(converters).With(contestants[contestant].sink).With(servers.Properties{"topics": topic})
	if sink.config["connector.class"] == servers.JDBCSinkConnector {
		sink.config = sink.config.With(servers.Properties{
			"insert.mode":            "upsert",
			"delete.enabled":         "true",
			"primary.key.mode":       "record_key",
			"schema.evolution":       "basic",
			"collection.name.format": mainTable,
		})
	}
	return sink, err
}

// A filledTopic holds a dataset's backlog.
type filledTopic struct {
	topics
	dataset *dataset
	ending  span
}

// fillTopic has Rowtide write a backlog, so that every contestant reads the same records.
func (r *race) fillTopic(ctx context.Context) (filledTopic, error) {
	d, err := r.newLoadedDataset(ctx, 1)
	if err != nil {
		return filledTopic{}, err
	}
	filler, err := r.newKafkaLane(ctx, rowtide, d)
	if err != nil {
		return filledTopic{}, err
	}
	if err := filler.prime(ctx); err != nil {
		return filledTopic{}, err
	}
	ending, err := r.writeBacklog(ctx, d, usualTransaction)
	if err != nil {
		return filledTopic{}, err
	}
	if _, err := r.finish(ctx, filler); err != nil {
		return filledTopic{}, err
	}
	r.arena.dismiss(func(kind workerKind) bool { return kind.contestant == rowtide }) // A sink's peak memory must be its own.
	return filledTopic{filler.topics, d, ending}, nil
}
