package cluster

import (
	"context"
	"crypto/rand"
	"path/filepath"

	"github.com/rowtide/rowtide/internal/broker"
)

// Settings say where a store is, and who opens it.
type Settings struct {
	Client broker.Properties
	// Topic is created if it is missing. Its name is also the transactional id of its one writer.
	Topic broker.Topic
	// Worker names this worker to the one that it takes over from.
	Worker string
}

// Store is the state in a topic or a file. It has one owner at a time. It is safe for concurrent use.
//
// A change that returns an error may have been stored all the same. If so, the next change that succeeds undoes it.
type Store struct {
	journal journal
}

// journal is where a store's records are kept.
type journal interface {
	// write commits the change that plan makes from the stored records.
	write(ctx context.Context, plan func(stored records) records) error
	watch(ctx context.Context) error
	disconnect()
}

// Open takes the store in Kafka over from any earlier owner, and returns what it holds.
func Open(ctx context.Context, settings Settings) (*Store, State, error) {
	settings.Topic.Partitions = 1
	journal, err := openTopicJournal(ctx, settings, owner{Run: rand.Text(), Worker: settings.Worker})
	if err != nil {
		return nil, State{}, err
	}
	return &Store{journal}, journal.confirmed.state(), nil
}

// OpenLocal opens the store in a state folder, unless another worker has it, and returns what it holds.
func OpenLocal(folder string) (*Store, State, error) {
	journal, err := openFileJournal(filepath.Join(folder, "connectors.json"))
	if err != nil {
		return nil, State{}, err
	}
	return &Store{journal}, journal.confirmed.state(), nil
}

// Save stores a connector.
func (s *Store) Save(ctx context.Context, connector Connector) error {
	return s.put(ctx, records{
		{Kind: connectorKind, Connector: connector.Name}: {Config: connector.Config, Target: connector.Target},
	})
}

// Delete removes a connector and its list of topics.
func (s *Store) Delete(ctx context.Context, name string) error {
	return s.remove(ctx, func(k key) bool {
		return (k.Kind == connectorKind || k.Kind == topicKind) && k.Connector == name
	})
}

// AddTopics adds to the topics that a connector has written to.
func (s *Store) AddTopics(ctx context.Context, name string, topics []string) error {
	change := records{}
	for _, topic := range topics {
		change[key{Kind: topicKind, Connector: name, Topic: topic}] = &value{}
	}
	return s.put(ctx, change)
}

// ResetTopics empties a connector's list of topics.
func (s *Store) ResetTopics(ctx context.Context, name string) error {
	return s.remove(ctx, func(k key) bool { return k.Kind == topicKind && k.Connector == name })
}

// MarkAdopted notes that the positions in an offsets file have been copied to Kafka.
func (s *Store) MarkAdopted(ctx context.Context, digest string) error {
	return s.put(ctx, records{{Kind: adoptionKind, Digest: digest}: {}})
}

func (s *Store) put(ctx context.Context, change records) error {
	return s.journal.write(ctx, func(records) records { return change })
}

func (s *Store) remove(ctx context.Context, matches func(key) bool) error {
	return s.journal.write(ctx, func(stored records) records {
		change := records{}
		for key := range stored {
			if matches(key) {
				change[key] = nil
			}
		}
		return change
	})
}

// Watch waits until another worker takes the store over, and returns an error of class fault.Fenced that names it.
// It returns nil when ctx ends.
func (s *Store) Watch(ctx context.Context) error { return s.journal.watch(ctx) }

// Close disconnects. No change may be in progress.
func (s *Store) Close() { s.journal.disconnect() }
