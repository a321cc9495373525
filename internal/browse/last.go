package browse

import (
	"cmp"
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/source/kafka"
)

// place is where and when a record was written.
type place struct {
	millis, offset int64
	partition      int32
}

// last returns the offsets between which a topic's newest committed records lie.
func (r *Reader) last(ctx context.Context, count int) (from, until kafka.Offsets, err error) {
	starts, err := r.log.Starts(ctx)
	if err != nil {
		return nil, nil, err
	}
	if until, err = r.log.StableEnds(ctx); err != nil {
		return nil, nil, err
	}
	var newest []place
	for partition := range int32(len(until)) {
		places, err := r.lastOf(ctx, partition, starts[partition], until[partition], count)
		if err != nil {
			return nil, nil, err
		}
		newest = append(newest, places...)
		slices.SortStableFunc(newest, func(a, b place) int { return cmp.Compare(a.millis, b.millis) })
		newest = newest[max(len(newest)-count, 0):]
	}
	from = slices.Clone(until)
	for _, place := range newest {
		from[place.partition] = min(from[place.partition], place.offset)
	}
	return from, until, nil
}

// lastOf looks back in ever longer steps, since markers, aborts and compaction leave offsets that have no record.
func (r *Reader) lastOf(ctx context.Context, partition int32, start, end int64, count int) ([]place, error) {
	var found []place
	for window := int64(count) * 2; len(found) < count && end > start; window *= 4 {
		var earlier []place
		from := max(start, end-window)
		err := r.log.Scan(ctx, partition, from, end, func(record kafka.Raw) {
			earlier = append(earlier[max(len(earlier)-count+1, 0):], place{record.Millis, record.Offset, partition})
		})
		if err != nil {
			return nil, err
		}
		found, end = append(earlier, found...), from
	}
	// A producer's clock may go back, and what is chosen of a partition must still be its end.
	for i := 1; i < len(found); i++ {
		found[i].millis = max(found[i].millis, found[i-1].millis)
	}
	return found[max(len(found)-count, 0):], nil
}
