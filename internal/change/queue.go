package change

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// BulkBallast lets batches fill a quarter of a queue.
const BulkBallast = 3

// Queue carries batches between two goroutines. It is bounded in bytes: a batch that is larger than the whole
// queue travels alone.
type Queue struct {
	ready chan *Batch
	room  *semaphore.Weighted
}

// NewQueue returns a queue with room for a number of full batches.
func NewQueue(length int) *Queue {
	return &Queue{ready: make(chan *Batch, length), room: semaphore.NewWeighted(int64(length))}
}

// weight counts even a small batch as full, since it may keep a full one's memory.
func (q *Queue) weight(batch *Batch) int64 {
	return int64(min(max(batch.Size()/FullSize, 1)+batch.Ballast, cap(q.ready)))
}

// Send waits for room, then adds a batch.
func (q *Queue) Send(ctx context.Context, batch *Batch) error {
	if err := q.room.Acquire(ctx, q.weight(batch)); err != nil {
		return err
	}
	q.ready <- batch
	return nil
}

// Close says that nothing more will be sent.
func (q *Queue) Close() { close(q.ready) }

// Ready yields the batches in order. Each takes up room until it is passed to Done.
func (q *Queue) Ready() <-chan *Batch { return q.ready }

// Done frees the room of a batch that came from Ready.
func (q *Queue) Done(batch *Batch) { q.room.Release(q.weight(batch)) }
