package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Stretch is the offsets that a topic's first partition had at one moment.
type Stretch struct {
	Start, End int64
	// Partitions counts all of the topic's.
	Partitions int

	log *partition
}

// OpenFirstPartition looks at a topic. One that does not exist is empty.
func OpenFirstPartition(ctx context.Context, client *kgo.Client, topic string) (Stretch, error) {
	logs, err := partitionsOf(ctx, client, topic)
	if len(logs) == 0 {
		return Stretch{}, err
	}
	stretch := Stretch{Partitions: len(logs), log: logs[0]}
	stretch.Start, stretch.End, err = stretch.log.bounds(ctx)
	return stretch, err
}

// ReadFrom visits the committed records that are left from an offset to the End.
func (s Stretch) ReadFrom(ctx context.Context, offset int64, visit func(*kgo.Record)) error {
	return s.log.read(ctx, max(offset, s.Start), s.End, visit)
}
