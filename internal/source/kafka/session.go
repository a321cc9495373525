package kafka

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

const (
	// watchInterval is how often to look for new topics, partitions and leaders.
	watchInterval = 2 * time.Second
	// fetchBytes is shared among the fetchers, each of which has one response on its way and one being decoded.
	fetchBytes, leastFetchBytes = 4 << 20, 128 << 10
)

// session is one call of Read.
type session struct {
	*Source
	ledger  ledger
	known   []topicLayout
	topics  map[string]*topic
	workers []*worker
}

// topic is one that is being read.
type topic struct {
	topicLayout
	stored     *topicPosition
	partitions []*partition
	barrier    barrier
}

// partition belongs to one worker during a round.
type partition struct {
	topic *topic
	index int32
	// next is the offset of the first record that is in no batch yet.
	next int64
	// truncate, if set, is the record at next, which waits for its copies in the other partitions.
	truncate *record
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, after change.Checkpoint, out source.Output) error {
	stored, err := parsePosition(after)
	if err != nil {
		return err
	}
	if err := s.checkGroup(ctx); err != nil {
		return err
	}
	run := &session{Source: s, ledger: ledger{out: out, position: stored}, topics: map[string]*topic{}}
	defer run.close()
	if err := run.start(ctx, after == nil); err != nil {
		return err
	}
	for !run.ledger.caughtUp() {
		if err := run.round(ctx); err != nil {
			return err
		}
		if _, err := run.refresh(ctx, false); err != nil {
			return err
		}
		if err := run.releaseTruncates(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) start(ctx context.Context, first bool) error {
	sent, err := s.refresh(ctx, first)
	if err == nil && !sent {
		err = s.announce(ctx)
	}
	if err != nil || !s.settings.UntilCaughtUp {
		return err
	}
	s.ledger.goals, err = s.bounds(ctx, logEnd, s.known...)
	s.ledger.bounded = true
	return err
}

func (s *session) close() {
	for _, worker := range s.workers {
		worker.client.Close()
	}
}

// announce sends the position with no changes.
func (s *session) announce(ctx context.Context) error {
	batch := change.NewBatch()
	batch.Urgent = true
	return s.ledger.send(ctx, batch, nil)
}

// refresh follows the cluster's topics and partitions. It announces the position if that has gained any.
func (s *session) refresh(ctx context.Context, first bool) (announced bool, err error) {
	if s.known, err = s.layouts(ctx); err != nil {
		return false, err
	}
	present := map[string]*topic{}
	var unplaced []topicLayout
	for _, layout := range s.known {
		t := s.topics[layout.name]
		if t == nil {
			t = &topic{stored: s.ledger.position.topic(layout.name)}
		}
		if t.stored.replacedBy(layout) {
			return false, fault.HistoryLost.Errorf("topic %s has been deleted and created again, so the records that were "+
				"not yet read are gone; to read the new topic from its start, stop the connector and set a partition's "+
				"offset to null with PATCH /connectors/NAME/offsets", layout.name)
		}
		t.topicLayout, t.stored.ID, present[layout.name] = layout, layout.textID(), t
		if len(t.stored.Offsets) < len(layout.leaders) || slices.Contains(t.stored.Offsets[:len(layout.leaders)], noOffset) {
			unplaced = append(unplaced, layout)
		}
	}
	if err := s.place(ctx, unplaced, first); err != nil {
		return false, err
	}
	for _, t := range present {
		t.partitions = t.partitions[:min(len(t.partitions), len(t.leaders))]
		for index := int32(len(t.partitions)); int(index) < len(t.leaders); index++ {
			t.partitions = append(t.partitions, &partition{topic: t, index: index, next: t.stored.offset(index)})
		}
	}
	s.topics = present
	s.warnOfMissing()
	if len(unplaced) == 0 {
		return false, nil
	}
	return true, s.announce(ctx)
}

// place gives an offset to each partition that has none: the group's, or else its first. Only the partitions that a
// connector finds at its very first start go by auto.offset.reset, since all of a later one's records are new.
func (s *session) place(ctx context.Context, layouts []topicLayout, first bool) error {
	if len(layouts) == 0 {
		return nil
	}
	committed, err := s.groupPosition(ctx)
	if err != nil {
		return err
	}
	reset, fallback := choice(s.settings.Client, resetProperty), logStart
	if first && reset == "latest" {
		fallback = stableEnd
	}
	fallbacks, err := s.bounds(ctx, fallback, layouts...)
	if err != nil {
		return err
	}
	for _, layout := range layouts {
		stored := s.ledger.position.topic(layout.name)
		for index := range int32(len(layout.leaders)) {
			switch inherited := committed.topic(layout.name).offset(index); {
			case stored.offset(index) != noOffset:
			case inherited != noOffset:
				stored.set(index, inherited)
			case first && reset == "none":
				return fault.Operator.Errorf("topic %s, partition %d, has no stored offset, and %s is none; "+
					"set an offset, or choose earliest or latest", layout.name, index, resetProperty)
			default:
				stored.set(index, fallbacks[layout.name][index])
			}
		}
	}
	return nil
}

func (s *session) warnOfMissing() {
	missing := slices.DeleteFunc(slices.Clone(s.settings.Topics), func(name string) bool { return s.topics[name] != nil || !s.reads(name) })
	warning := ""
	if len(missing) > 0 {
		warning = "waiting for topics that do not exist yet: " + strings.Join(missing, ", ")
	} else if len(s.topics) == 0 && s.settings.Shares <= 1 {
		warning = "waiting for a topic that matches " + patternProperty
	}
	s.warnings.announce(missingTopics, warning)
}

// round runs the workers until something needs them all to stop. Each sends what it has decoded before it does.
func (s *session) round(ctx context.Context) error {
	shares, blocked, err := s.share(ctx)
	if err != nil {
		return err
	}
	defer s.warnings.show(openTransaction, "") // It is the fetchers' to withdraw, and they end with the round.
	group, running := fault.NewGroup(ctx)
	running, stop := context.WithCancel(running)
	defer stop()
	for i, share := range shares {
		group.Go(func() error {
			defer stop()
			return s.workers[i].run(ctx, running, share, fetchBytes/len(shares))
		})
	}
	group.Go(func() error {
		defer stop()
		return s.watch(running, blocked)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// share deals out the partitions that can be read, and reports whether there are others.
func (s *session) share(ctx context.Context) (shares [][]*partition, blocked bool, err error) {
	dealt := 0
	for _, layout := range s.known {
		for _, partition := range s.topics[layout.name].partitions {
			if partition.truncate != nil {
				blocked = true
				continue
			}
			if dealt < s.settings.Tasks {
				shares = append(shares, nil)
			}
			shares[dealt%s.settings.Tasks] = append(shares[dealt%s.settings.Tasks], partition)
			dealt++
		}
	}
	for len(s.workers) < len(shares) {
		worker, err := newWorker(ctx, s.Source, &s.ledger)
		if err != nil {
			return nil, false, err
		}
		s.workers = append(s.workers, worker)
	}
	return shares, blocked, nil
}

// watch returns when the topics have changed or, if a truncate is waiting, when it is time to look at that again.
func (s *session) watch(running context.Context, blocked bool) error {
	for source.Sleep(running, watchInterval) == nil {
		s.repeatCommit()
		if blocked {
			return nil
		}
		layouts, err := s.layouts(running)
		if running.Err() != nil {
			return nil
		}
		if err != nil || !slices.EqualFunc(layouts, s.known, topicLayout.equal) {
			return err
		}
		if len(layouts) == 0 { // There is no fetcher to give a pulse.
			source.Pulse(running)
		}
	}
	return nil
}
