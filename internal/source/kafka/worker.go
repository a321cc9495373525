package kafka

import (
	"cmp"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
)

// worker fetches and decodes a share of the partitions.
type worker struct {
	*Source
	ledger *ledger
	// client is the worker's own, because a client's fetches from one broker wait for each other.
	client  *kgo.Client
	log     *logReader
	decoder *decoder
	share   []*partition
}

func newWorker(ctx context.Context, source *Source, ledger *ledger) (*worker, error) {
	client, err := source.settings.Client.Connect()
	return &worker{Source: source, ledger: ledger, client: client, log: newLogReader(), decoder: newDecoder(ctx, source)}, err
}

type partitionKey struct {
	topic string
	index int32
}

// errTruncate stops the reading of a chunk.
var errTruncate = errors.New("a truncate waits for its copies")

// run works until running ends, a truncate turns up or reading has caught up. Only the end of ctx makes it drop work.
func (w *worker) run(ctx, running context.Context, share []*partition, fetchBytes int) error {
	w.share = share
	partitions := map[partitionKey]*partition{}
	for _, partition := range share {
		partitions[partitionKey{partition.topic.name, partition.index}] = partition
	}
	running, stop := context.WithCancel(running)
	deliveries := make(chan delivery)
	fetchers := w.startFetchers(running, w.client, w.cursors(), fetchBytes, deliveries)
	defer fetchers.Wait() //nolint:errcheck // Their errors are delivered.
	defer stop()

	for {
		select {
		case <-running.Done():
			return nil
		case delivered := <-deliveries:
			if !w.warnings.shows(openTransaction) { // Records wait behind it, so this is no idleness.
				source.Pulse(ctx)
			}
			blocked, err := w.handle(ctx, delivered.chunks, partitions)
			if err = cmp.Or(err, delivered.err); err != nil || blocked || w.ledger.caughtUp() {
				return err
			}
		}
	}
}

func (w *worker) cursors() []*cursor {
	cursors := make([]*cursor, len(w.share))
	for i, p := range w.share {
		cursors[i] = &cursor{topic: p.topic.topicLayout, next: change.Record{Topic: p.topic.name, Partition: p.index, Offset: p.next}}
	}
	return cursors
}

// handle decodes and sends chunks, up to any failure. It reports whether a partition has come to a truncate.
func (w *worker) handle(ctx context.Context, chunks []chunk, partitions map[partitionKey]*partition) (blocked bool, err error) {
	if len(chunks) == 0 {
		return false, nil
	}
	idle := true
	for i := 0; i < len(chunks) && err == nil; i++ {
		chunk := &chunks[i]
		p := partitions[partitionKey{chunk.from.Topic, chunk.from.Partition}]
		w.settings.TopicUsed(p.topic.name)
		err = w.log.read(chunk, func(record *record) error { return w.add(ctx, p, record) })
		switch {
		case err == nil:
			p.next, idle = chunk.next, idle && chunk.last
		case errors.Is(err, errTruncate):
			blocked, err = true, nil
		}
	}
	w.decoder.batch.Urgent = idle
	return blocked, cmp.Or(w.flush(ctx), err)
}

func (w *worker) add(ctx context.Context, p *partition, record *record) error {
	p.next = record.Offset
	decoded, err := w.decoder.decode(record)
	switch {
	case err != nil:
		if err := w.reject(ctx, record, err); err != nil {
			return err
		}
	case decoded.Op != change.Truncate:
		w.decoder.batch.Changes = append(w.decoder.batch.Changes, decoded)
	case !w.settings.SkipTruncates:
		p.truncate = record.clone()
		return errTruncate
	}
	p.next++
	// A delete may begin a change of key, which a sink can put together again only within one of its transactions.
	if batch := w.decoder.batch; batch.Full() && decoded.Op != change.Delete || batch.Size() >= 2*change.FullSize {
		return w.flush(ctx)
	}
	return nil
}

func (w *worker) flush(ctx context.Context) error {
	return w.ledger.send(ctx, w.decoder.swap(), w.share)
}
