package connector

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/internal/source/couchbase"
)

// vbucketOffsets presents one checkpoint as Couchbase's connector stores its position: with a partition for each vBucket.
type vbucketOffsets struct {
	bucket string
	stored sink.Checkpoints
}

func (v vbucketOffsets) List(ctx context.Context) (entries []kafka.Entry, err error) {
	checkpoint, err := v.stored.Checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	position, _ := change.BackfillMember.Cut(checkpoint)
	offsets, err := couchbase.OffsetsOf(position)
	for _, vbucket := range slices.Sorted(maps.Keys(offsets)) {
		partition := fmt.Appendf(nil, `{"bucket":%q,"partition":"%d"}`, v.bucket, vbucket)
		entries = append(entries, kafka.Entry{Partition: partition, Offset: offsets[vbucket]})
	}
	return entries, err
}

func (v vbucketOffsets) Alter(ctx context.Context, entries []kafka.Entry) error {
	offsets, others := v.byVBucket(entries)
	if others > 0 {
		return fmt.Errorf(`%w: the connector reads only partitions of the form {"bucket":%q,"partition":"0"}`, ErrInvalidOffsets, v.bucket)
	}
	checkpoint, err := v.stored.Checkpoint(ctx)
	if err != nil {
		return err
	}
	position, debts := change.BackfillMember.Cut(checkpoint)
	if position, err = offsets.Onto(position); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidOffsets, err)
	}
	return v.stored.SetCheckpoint(ctx, change.BackfillMember.Add(position, debts))
}

func (v vbucketOffsets) Reset(ctx context.Context) error { return v.stored.SetCheckpoint(ctx, nil) }

// adopt makes a checkpoint of what the original connector stored for the bucket.
func (v vbucketOffsets) adopt(entries []kafka.Entry) (change.Checkpoint, error) {
	offsets, _ := v.byVBucket(entries)
	checkpoint, err := offsets.Onto(nil)
	if err != nil {
		return nil, fault.Operator.Errorf("the connector's stored offsets cannot be adopted, since %w; correct or reset them", err)
	}
	return checkpoint, nil
}

// byVBucket also counts the entries that are of no vBucket of the bucket.
func (v vbucketOffsets) byVBucket(entries []kafka.Entry) (offsets couchbase.Offsets, others int) {
	offsets = couchbase.Offsets{}
	for _, entry := range entries {
		var partition map[string]string
		malformed := json.Unmarshal(entry.Partition, &partition)
		switch vbucket, err := strconv.Atoi(partition["partition"]); {
		case malformed != nil, err != nil, partition["bucket"] != v.bucket:
			others++
		case removes(entry):
			offsets[vbucket] = nil
		default:
			offsets[vbucket] = entry.Offset
		}
	}
	return offsets, others
}
