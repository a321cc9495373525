package signal

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/broker"
)

const pollInterval = 500 * time.Millisecond

// FollowTopic hands on the signals of the Kafka channel, if that is enabled, until ctx ends. A topic that cannot be read
// is a warning, since changes can flow without it.
func (r *Reader) FollowTopic(ctx context.Context, control *backfill.Control) {
	if !r.settings.fromKafka {
		return
	}
	stored, err := control.SignalOffset(ctx)
	if err != nil {
		return
	}
	topic := &topicReader{Reader: r, control: control, name: cmp.Or(r.settings.topic, r.prefix+"-signal"), next: unplaced}
	if offset, sameTopic := strings.CutPrefix(stored, topic.name+"@"); sameTopic {
		topic.next, _ = strconv.ParseInt(offset, 10, 64) // Only submit writes it.
	}
	if topic.client, err = r.settings.consumer.Connect(); err != nil {
		topic.report(err)
		return
	}
	defer topic.client.Close()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		err := topic.poll(ctx)
		if ctx.Err() != nil {
			return
		}
		topic.report(err)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

// unplaced is the offset of a topic of which nothing is stored.
const unplaced = -1

type topicReader struct {
	*Reader
	control *backfill.Control
	client  *kgo.Client
	name    string
	next    int64
}

func (t *topicReader) report(err error) {
	var findings []string
	if err != nil {
		findings = []string{fmt.Sprintf("signals in topic %s are not being read: %v", t.name, err)}
	}
	t.SetFindings(findings)
}

func (t *topicReader) poll(ctx context.Context) error {
	log, err := broker.OpenFirstPartition(ctx, t.client, t.name)
	if err != nil {
		return err
	}
	if t.next == unplaced {
		if err := t.place(ctx, log); err != nil {
			return err
		}
	}
	if t.next > log.End { // The topic was created anew.
		if err := t.submit(ctx, backfill.Command{}, log.Start); err != nil {
			return err
		}
	}
	var records []*kgo.Record
	err = log.ReadFrom(ctx, t.next, func(record *kgo.Record) {
		if string(record.Key) == t.prefix && len(record.Value) > 0 {
			records = append(records, record)
		}
	})
	if err != nil {
		return err
	}
	for _, record := range records {
		if err := t.submit(ctx, t.commandOf(record), record.Offset+1); err != nil {
			return err
		}
		t.tellGroup(ctx)
	}
	t.next = log.End
	if log.Partitions > 1 {
		return fmt.Errorf("of its %d partitions only the first is read, as by Debezium; give the topic one partition", log.Partitions)
	}
	return nil
}

// place starts where Debezium would, so that the signals which it acted on are not repeated after a takeover. That is
// stored at once, since other connectors move the same group.
func (t *topicReader) place(ctx context.Context, log broker.Stretch) error {
	var committed kadm.OffsetResponses
	err := t.settings.consumer.AskCoordinator(ctx, func(ctx context.Context, admin *kadm.Client) (err error) {
		committed, err = admin.FetchOffsets(ctx, t.settings.consumer[groupProperty])
		return err
	})
	if err != nil {
		return fmt.Errorf("read the offsets of group %s: %w", t.settings.consumer[groupProperty], err)
	}
	next := log.Start
	if found, exists := committed.Lookup(t.name, 0); exists && found.At >= 0 {
		next = found.At
	} else if strings.EqualFold(t.settings.consumer["auto.offset.reset"], "latest") {
		next = log.End
	}
	return t.submit(ctx, backfill.Command{}, next)
}

func (t *topicReader) commandOf(record *kgo.Record) backfill.Command {
	var found signal
	if err := decode(record.Value, &found); err != nil {
		t.refuse(fmt.Sprintf("the signal at offset %d of topic %s", record.Offset, t.name), fmt.Errorf("it %w", err))
		return backfill.Command{}
	}
	return t.act(found)
}

func (t *topicReader) submit(ctx context.Context, command backfill.Command, next int64) error {
	command.Offset, t.next = t.name+"@"+strconv.FormatInt(next, 10), next
	_ = t.control.Submit(command).Wait(ctx) // The backfill reports a refusal itself.
	return ctx.Err()
}

// tellGroup keeps Debezium from repeating the signals so far, should the connector go back to it. Nothing here relies on it.
func (t *topicReader) tellGroup(ctx context.Context) {
	var offsets kadm.Offsets
	offsets.AddOffset(t.name, 0, t.next, -1)
	if err := kadm.NewClient(t.client).CommitAllOffsets(ctx, t.settings.consumer[groupProperty], offsets); err != nil {
		t.log.Debug("could not commit the offset of the signal topic to its group", "cause", err)
	}
}
