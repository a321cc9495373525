package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

const maxMessageBytes = "max.message.bytes"

// topic is what a writer knows of a data topic that exists.
type topic struct {
	name       string
	partitions int
	compacted  bool
	limits

	// unflushed is at least what the client holds for the topic. It is kept only where the writer cuts batches.
	unflushed int
	// usedIn is the writer's round in which the topic was last written to.
	usedIn uint64
}

// topic looks a topic up, and creates it if it is missing.
func (w *writer) topic(name []byte) (*topic, error) {
	if known, found := w.topics[string(name)]; found {
		return known, nil
	}
	if err := w.prepare(string(name)); err != nil {
		return nil, withGrant(cmp.Or(w.producer.err(), err), w.sink.settings.Client, broker.TopicResource(string(name)),
			kmsg.ACLOperationCreate, kmsg.ACLOperationWrite)
	}
	return w.topics[string(name)], nil
}

func (w *writer) prepare(name string) error {
	layout, err := broker.Describe(w.producer.alive, w.control, name)
	if err == nil && !layout.Exists() {
		layout, err = w.create(name)
	}
	if err != nil {
		return err
	}
	return w.learn(map[string]int{name: len(layout.Partitions)})
}

// learn reads the settings of topics that exist, given how many partitions each has.
func (w *writer) learn(partitions map[string]int) error {
	configs, err := broker.Configs(w.producer.alive, w.admin, kmsg.ConfigResourceTypeTopic,
		slices.Sorted(maps.Keys(partitions)), maxMessageBytes, broker.CleanupPolicy)
	for name, config := range configs {
		limit, _ := strconv.Atoi(config[maxMessageBytes])
		found := &topic{
			name:       name,
			partitions: partitions[name],
			compacted:  strings.Contains(config[broker.CleanupPolicy], "compact"),
			limits:     w.limitsFor(name, limit),
		}
		w.producer.capacities.Store(name, found.capacity())
		w.topics[name] = found
	}
	return err
}

func (w *writer) create(name string) (broker.Layout, error) {
	group, err := w.sink.settings.groupOf(name)
	if err != nil {
		return broker.Layout{}, err
	}
	layout, err := broker.Create(w.producer.alive, w.creator(), group.topic(name))
	if errors.Is(err, kerr.InvalidReplicationFactor) { // A rolling restart looks just like a factor that is too high.
		return broker.Layout{}, fault.Transient.Errorf("%w, unless a broker is only down", group.explain(err))
	}
	if err != nil {
		return broker.Layout{}, group.explain(err)
	}
	w.sink.settings.Log.Info("created a topic", "topic", name, "partitions", len(layout.Partitions))
	return layout, nil
}

// groupOf returns the first group that takes a topic, or else a nameless one with the broker's defaults.
func (s *Settings) groupOf(topic string) (TopicGroup, error) {
	for _, group := range s.TopicGroups {
		takes, err := group.Topics.Allows(topic)
		if err != nil {
			return TopicGroup{}, fmt.Errorf("topic.creation.%s: %w", group.Name, err)
		}
		if takes {
			return group, nil
		}
	}
	return TopicGroup{Partitions: broker.Default, ReplicationFactor: broker.Default}, nil
}

func (g TopicGroup) topic(name string) broker.Topic {
	return broker.Topic{Name: name, Partitions: g.Partitions, ReplicationFactor: g.ReplicationFactor, Config: g.Config}
}

// misconfigured reports whether a topic could not be created because of how it was described.
func misconfigured(err error) bool {
	return errors.Is(err, kerr.InvalidReplicationFactor) || errors.Is(err, kerr.InvalidPartitions) ||
		errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.PolicyViolation)
}

func (g TopicGroup) explain(err error) error {
	switch {
	case !misconfigured(err):
		return err
	case g.Name == "":
		return fmt.Errorf("%w; set topic.creation.default.partitions and topic.creation.default.replication.factor", err)
	default:
		return fmt.Errorf("%w; change topic.creation.%s.*", err, g.Name)
	}
}
