package pipeline

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/rowtide/rowtide/internal/change"
)

const (
	queueBatches = 24
	queueBytes   = queueBatches * change.FullSize
)

// queue carries batches from the source to the sink, and holds at most queueBytes of them. A batch that is larger
// than that travels alone.
type queue struct {
	ready chan *change.Batch
	room  *semaphore.Weighted
	spare sync.Pool
}

func newQueue() *queue {
	return &queue{ready: make(chan *change.Batch, queueBatches), room: semaphore.NewWeighted(queueBytes)}
}

// weight counts even a small batch as full, since it may keep a full one's memory.
func weight(batch *change.Batch) int64 {
	return int64(min(max(batch.Size(), change.FullSize), queueBytes))
}

func (q *queue) NewBatch() *change.Batch {
	if batch, found := q.spare.Get().(*change.Batch); found {
		return batch
	}
	return &change.Batch{}
}

func (q *queue) Send(ctx context.Context, batch *change.Batch) error {
	if err := q.room.Acquire(ctx, weight(batch)); err != nil {
		return err
	}
	q.ready <- batch
	return nil
}

func (q *queue) release(batch *change.Batch) {
	q.room.Release(weight(batch))
	batch.Reset()
	q.spare.Put(batch)
}

func (q *queue) close() { close(q.ready) }
