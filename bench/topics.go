package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/servers"
)

// topics are a destination in Kafka. They exist before the clock starts.
type topics struct {
	broker *broker
	names  []string
}

// newTopics creates a dataset's topics under each prefix, until the end of the race.
func (r *race) newTopics(ctx context.Context, d *dataset, prefixes ...string) (t topics, err error) {
	if t.broker, err = r.arena.kafka(ctx); err != nil {
		return t, err
	}
	for _, prefix := range prefixes {
		for _, table := range d.tables {
			t.names = append(t.names, d.topic(prefix, table))
		}
	}
	r.atEnd(func(ctx context.Context) error {
		_, err := t.broker.admin.DeleteTopics(ctx, t.names...)
		return err
	})
	created, err := t.broker.admin.CreateTopics(ctx, int32(r.partitions()), 1, nil, t.names...)
	if err = cmp.Or(err, created.Error()); err != nil {
		return t, err
	}
	return t, servers.Poll(ctx, servers.Patience, func(ctx context.Context) error {
		_, err := t.readable(ctx)
		return err
	})
}

func (c cell) partitions() int {
	if c.shape == "partitions" {
		return manyPartitions
	}
	return 1
}

// readable returns how many offsets a read_committed consumer can read, in all partitions together.
func (t topics) readable(ctx context.Context) (offsets int, err error) {
	listed, err := t.broker.admin.ListCommittedOffsets(ctx, t.names...)
	if err = cmp.Or(err, listed.Error()); err == nil && len(listed) < len(t.names) {
		err = errors.New("a topic has no partition yet")
	}
	listed.Each(func(end kadm.ListedOffset) { offsets += int(end.Offset) })
	return offsets, err
}

// await returns the lap at which the topics came to hold a history, and audits them.
//
// A consumer would take cores from the contestant, so the clock watches only offsets. Transaction markers take offsets too,
// so those cannot tell when all has arrived. The audit does. It begins once there are enough offsets and they have
// paused, and the run has ended at their last move before the audit did.
func (t topics) await(ctx context.Context, history []span, w *stopwatch, failure func(context.Context) error) (figures, error) {
	const pause = 200 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		events  = countEvents(history)
		finish  figures
		offsets int
		audited chan error
	)
	for moved, watch := time.Now(), newWatchdog(failure); ; {
		asked, finished := time.Now(), len(audited) > 0
		now, err := t.readable(ctx)
		if err = cmp.Or(err, watch.check(ctx)); err != nil {
			return nil, fmt.Errorf("at offset %d of about %d, after %v: %w", offsets, events, time.Since(w.began).Round(time.Second), err)
		}
		if now > offsets {
			finish, offsets, moved = w.lap(), now, time.Now()
		}
		if finished {
			return finish, <-audited
		}
		if still := time.Since(moved); audited == nil && (offsets >= events && still > pause || still > servers.Patience) {
			audited = make(chan error, 1)
			go func() { audited <- t.audit(ctx, history, func(int) {}) }()
		}
		if len(t.names) > 1 { // Thousands of topics take long to ask about.
			time.Sleep(min(4*time.Since(asked), pause))
		}
		time.Sleep(sampleInterval)
	}
}

// audit reads the topics from their start, as a read_committed consumer, until it has visited the row of every event in
// a history. Any other event, or a repeat, is an error.
func (t topics) audit(ctx context.Context, history []span, visit func(id int)) error {
	consumer, err := t.broker.Client(kgo.ConsumeTopics(t.names...), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer consumer.Close()

	for list := newChecklist(history); list.missing > 0; {
		pollCtx, cancel := context.WithTimeout(ctx, servers.Patience)
		fetches := consumer.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("%d events did not arrive: %w", list.missing, err)
		}
		for record := range fetches.RecordsAll() {
			id, err := list.tick(record.Key, record.Value)
			if err != nil {
				return fmt.Errorf("offset %d of %s: %w", record.Offset, record.Topic, err)
			}
			visit(id)
		}
	}
	return nil
}

// A watchdog asks now and then whether what is waited for has failed.
type watchdog struct {
	failure func(context.Context) error
	checked time.Time
}

func newWatchdog(failure func(context.Context) error) *watchdog {
	return &watchdog{failure: failure, checked: time.Now()}
}

func (w *watchdog) check(ctx context.Context) error {
	if time.Since(w.checked) < 3*time.Second {
		return ctx.Err()
	}
	w.checked = time.Now()
	return w.failure(ctx)
}
