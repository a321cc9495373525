package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

const (
	// topicsAtOnce is how many topics one request creates. Kafka takes about as long for that as for one.
	topicsAtOnce = 100
	// mostHeld bounds the bytes of the batches that wait for their topics.
	mostHeld = 1 << 20
)

// lookahead holds back the rows of a snapshot's small tables, so that their topics are looked up and created together.
type lookahead struct {
	held []*change.Batch
	size int
	// unmet names the topics that the held batches will write to, and that the writer has not looked up.
	unmet []string
}

func (w *writer) take(batch *change.Batch) error {
	w.runner.Foresee(batch, w.noteTopic)
	w.size += batch.Size()
	if len(w.unmet) > 0 && len(w.unmet) < topicsAtOnce && w.size < mostHeld && batch.AmidSnapshot() {
		w.held = append(w.held, batch.Clone())
		return nil
	}
	if err := w.release(); err != nil {
		return err
	}
	return w.runner.Run(batch)
}

func (w *writer) noteTopic(shape plan.Shape) {
	name, constant := shape.Topic.(plan.Const)
	if topic := string(name.Bytes()); constant && shape.Fork == nil && topic != "" && w.topics[topic] == nil && !slices.Contains(w.unmet, topic) {
		w.unmet = append(w.unmet, topic)
	}
}

func (w *writer) release() error {
	ahead := w.lookahead
	w.lookahead = lookahead{}
	for names := range slices.Chunk(ahead.unmet, topicsAtOnce) {
		if err := w.prepareTogether(names); err != nil {
			return w.producer.blame(err)
		}
	}
	for _, batch := range ahead.held {
		if err := w.runner.Run(batch); err != nil {
			return err
		}
	}
	return nil
}

// prepareTogether leaves any topic that is refused to fail when it is first used, which explains why.
func (w *writer) prepareTogether(names []string) error {
	if len(names) == 1 {
		return nil
	}
	layouts, err := broker.DescribeSome(w.producer.alive, w.control, names)
	if err != nil {
		return err
	}
	var wanted []broker.Topic
	partitions := map[string]int{}
	for name, layout := range layouts {
		if layout.Exists() {
			partitions[name] = len(layout.Partitions)
		} else if group, err := w.sink.settings.groupOf(name); err == nil {
			wanted = append(wanted, group.topic(name))
		}
	}
	created, err := broker.CreateSome(w.producer.alive, w.creator(), wanted)
	for _, topic := range created {
		w.sink.settings.Log.Info("created a topic", "topic", topic.Topic, "partitions", topic.NumPartitions)
		if topic.NumPartitions > 0 { // Not every broker says, or to every user.
			partitions[topic.Topic] = int(topic.NumPartitions)
		}
	}
	if err != nil || len(partitions) == 0 {
		return err
	}
	return w.learn(partitions)
}

// creator logs in as Connect would: as the admin where there are groups of topics, and otherwise as the producer, for
// which a broker creates topics automatically.
func (w *writer) creator() *kgo.Client {
	if len(w.sink.settings.TopicGroups) > 0 {
		return w.admin
	}
	return w.control
}
