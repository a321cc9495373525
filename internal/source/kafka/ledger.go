package kafka

import (
	"context"
	"sync"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
)

// ledger joins the workers' batches into one stream, in which each checkpoint covers exactly what was sent up to it.
type ledger struct {
	mutex    sync.Mutex
	out      source.Output
	position *position
	// failure says that a batch was not taken, which no later checkpoint may then claim.
	failure error
	// If bounded is set, reading ends when the partitions of each topic have reached their goals.
	bounded bool
	goals   map[string][]int64
}

// send gives up a batch, which holds all that was not yet sent of some partitions' records before their next offsets.
func (l *ledger) send(ctx context.Context, batch *change.Batch, partitions []*partition) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.failure != nil {
		return l.failure
	}
	for _, partition := range partitions {
		partition.topic.stored.set(partition.index, partition.next)
	}
	batch.Checkpoint = l.position.checkpoint()
	l.failure = l.out.Send(ctx, batch)
	return l.failure
}

func (l *ledger) caughtUp() bool {
	if !l.bounded {
		return false
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for name, goals := range l.goals {
		stored := l.position.topic(name)
		for index, goal := range goals {
			if stored.offset(int32(index)) < goal {
				return false
			}
		}
	}
	return true
}
