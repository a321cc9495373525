package main

import (
	"context"
	"errors"
)

// A kafkaLane is a source connector and its topics.
type kafkaLane struct {
	*connector
	dataset *dataset
	topics  topics
	// primed is how many offsets were readable when the connector stopped.
	primed int
}

func (r *race) newKafkaLane(ctx context.Context, contestant string, d *dataset) (_ *kafkaLane, err error) {
	l := &kafkaLane{dataset: d}
	if l.connector, err = r.newConnector(ctx, contestant); err != nil {
		return nil, err
	}
	if l.config, err = r.sourceConfig(contestant, l.name, d); err != nil {
		return nil, err
	}
	l.topics, err = r.newTopics(ctx, d, l.name)
	return l, err
}

// prime sees rows through the snapshot, and then one that can only have come through the stream.
func (l *kafkaLane) prime(ctx context.Context) (err error) {
	if _, err := l.deliver(ctx, 1); err != nil {
		return err
	}
	if _, err := l.dataset.insert(ctx, 1); err != nil {
		return err
	}
	if err := l.topics.audit(ctx, l.dataset.history, func(int) {}); err != nil {
		return errors.Join(err, l.failure(ctx))
	}
	if err := l.stop(ctx); err != nil {
		return err
	}
	l.primed, err = l.topics.readable(ctx)
	return err
}

func (l *kafkaLane) deliver(ctx context.Context, events int) (figures, error) {
	if readable, err := l.topics.readable(ctx); err != nil || readable > l.primed {
		return nil, errors.Join(errors.New("the connector may have begun before the clock"), err)
	}
	w := l.watchedBy(startWatch(events, l.dataset.server, l.topics.broker))
	if err := l.start(ctx); err != nil {
		return nil, err
	}
	return l.topics.await(ctx, l.dataset.history, w, l.failure)
}

func (l *kafkaLane) follow(ctx context.Context, rows span, arrived func(id int)) error {
	if err := l.start(ctx); err != nil {
		return err
	}
	if err := l.topics.audit(ctx, []span{rows}, arrived); err != nil {
		return errors.Join(err, l.failure(ctx))
	}
	return nil
}
