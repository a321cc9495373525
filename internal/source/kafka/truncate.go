package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// A truncate must come after every partition's earlier records and before every later one. So each partition stops at
// its copy, and when all have, one truncate is sent with a checkpoint that passes all the copies. A restart before
// that finds the copies again.
//
// A partition may have no copy ahead of it: it was added later, reading began past its copy, or retention or
// compaction took that. The truncate wipes out the later records that such a partition has already given, so the
// same checkpoint moves it back to where the copy is or would be, and they are read again.

// copyGrace is how long the copies of one truncate may take to be written, if that is not done in a transaction.
const copyGrace = broker.Patience

// barrier is what a topic remembers while a truncate waits.
type barrier struct {
	since time.Time
	// horizon holds where each partition ended once copyGrace was over. A copy that is not before that will not come.
	horizon []int64
}

// releaseTruncates sends the truncates whose partitions have all come to them. No worker may be running.
func (s *session) releaseTruncates(ctx context.Context) error {
	for _, layout := range s.known {
		t := s.topics[layout.name]
		earliest := t.earliestTruncate()
		if earliest == nil {
			continue
		}
		ready, err := s.linedUp(ctx, t, earliest)
		if err == nil && ready {
			err = s.release(ctx, t, earliest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *topic) earliestTruncate() *record {
	var earliest *record
	for _, p := range t.partitions {
		if p.truncate != nil && (earliest == nil || p.truncate.mark().ID < earliest.mark().ID) {
			earliest = p.truncate
		}
	}
	return earliest
}

// linedUp reports whether every partition has given all of its records from before a truncate.
func (s *session) linedUp(ctx context.Context, t *topic, truncate *record) (bool, error) {
	mark := truncate.mark()
	if mark.ID == "" && len(t.partitions) > 1 {
		return false, fault.Operator.Errorf("%s: this truncate is in only one of the topic's %d partitions, so nothing says "+
			"which rows of the others came before it; empty the table and copy it again, then move the offset past the "+
			"truncate, or set truncate.enabled=false to ignore truncates", truncate.Record, len(t.partitions))
	}
	if mark.Partitions > len(t.partitions) {
		return false, fault.Transient.Errorf("%s: this truncate was sent to %d partitions, but the topic has only %d",
			truncate.Record, mark.Partitions, len(t.partitions))
	}
	if t.barrier.since.IsZero() {
		t.barrier.since = time.Now()
	}
	if len(t.barrier.horizon) < mark.Partitions && time.Since(t.barrier.since) > copyGrace {
		ends, err := s.bounds(ctx, logEnd, t.topicLayout)
		if err != nil {
			return false, err
		}
		t.barrier.horizon = ends[t.name]
	}
	for index, p := range t.partitions[:mark.Partitions] {
		if p.truncate == nil && (index >= len(t.barrier.horizon) || p.next < t.barrier.horizon[index]) {
			return false, nil
		}
	}
	return true, nil
}

func (s *session) release(ctx context.Context, t *topic, truncate *record) error {
	mark := truncate.mark()
	for _, p := range t.partitions {
		if p.truncate != nil && p.truncate.mark() == mark {
			p.next++
		} else if err := s.rewind(ctx, p, mark); err != nil {
			return err
		}
		p.truncate = nil
	}
	t.barrier = barrier{}

	decoder := s.workers[0].decoder
	decoded, err := decoder.decode(truncate)
	if err != nil {
		return fmt.Errorf("%s: %w", truncate.Record, err)
	}
	batch := decoder.swap()
	batch.Changes, batch.Urgent = append(batch.Changes, decoded), true
	return s.ledger.send(ctx, batch, t.partitions)
}

// rewind moves a partition back to just after its last copy of this or an earlier truncate, or else to its start.
func (s *session) rewind(ctx context.Context, p *partition, mark broker.TruncateMark) error {
	starts, err := s.bounds(ctx, logStart, p.topic.topicLayout)
	if err != nil {
		return err
	}
	start := change.Record{Topic: p.topic.name, Partition: p.index, Offset: starts[p.topic.name][p.index]}
	resume := start
	if int(p.index) < mark.Partitions {
		err = s.scan(ctx, start, p.next, func(record *record) {
			if id := record.mark().ID; id != "" && id <= mark.ID {
				resume.Offset = record.Offset + 1
			}
		})
	}
	if err != nil || resume.Offset >= p.next {
		return err
	}
	warning := fmt.Sprintf("%s: reading again from here, because records that follow a truncate were read before it", resume)
	if resume == start && start.Offset > 0 {
		warning += "; Kafka has deleted the earlier ones, and the table may lack their rows"
	}
	s.warnings.announce(replayedPartition, warning)
	p.next = resume.Offset
	return nil
}
