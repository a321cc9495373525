package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

// transactionTimeout bounds how long a writer that died in mid-change keeps readers from the topic's end.
const transactionTimeout = 10 * time.Second

// topicJournal is the topic's one writer.
//
// The last owner record says who may write, and the transactional id makes that stick: a worker fences, reads, and
// only then commits its owner record, so nothing that an earlier owner writes can follow that record. A fenced
// producer alone does not prove a takeover, since a timeout or a week of idleness looks the same. So after any
// failure the journal reads the owner record, and carries on with a new producer only if the record is still its own.
type topicJournal struct {
	Settings
	self owner
	// claimedAt is the offset of this run's owner record.
	claimedAt int64

	turn      *semaphore.Weighted // Guards the rest.
	producer  *kgo.Client         // Nil after a failure.
	confirmed records             // What callers have been told is stored.
}

func openTopicJournal(ctx context.Context, settings Settings, self owner) (*topicJournal, error) {
	j := &topicJournal{Settings: settings, self: self, turn: semaphore.NewWeighted(1)}
	if err := j.claim(ctx); err != nil {
		j.disconnect()
		return nil, fmt.Errorf("open topic %s, which holds the connectors' configs: %w", settings.Topic.Name, err)
	}
	return j, nil
}

func (j *topicJournal) claim(ctx context.Context) (err error) {
	if j.confirmed, err = j.fenceAndRead(ctx); err != nil {
		return err
	}
	claim := records{ownerKey: {Owner: j.self}}
	j.claimedAt, err = j.commit(ctx, claim)
	j.confirmed.apply(claim)
	return err
}

func (j *topicJournal) write(ctx context.Context, plan func(stored records) records) error {
	if err := j.turn.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("wait to write topic %s: %w", j.Topic.Name, err)
	}
	defer j.turn.Release(1)

	change := plan(j.confirmed)
	wasConnected := j.producer != nil
	err := j.attempt(ctx, change)
	if err != nil && wasConnected && ctx.Err() == nil {
		err = j.attempt(ctx, change)
	}
	if err != nil {
		return fmt.Errorf("write topic %s: %w", j.Topic.Name, err)
	}
	j.confirmed.apply(change)
	return nil
}

func (j *topicJournal) attempt(ctx context.Context, change records) (err error) {
	defer func() {
		if err != nil {
			j.disconnect()
		}
	}()
	if j.producer == nil {
		repairs, err := j.reconnect(ctx)
		if err != nil {
			return err
		}
		maps.Copy(repairs, change)
		change = repairs
	}
	_, err = j.commit(ctx, change)
	return err
}

// reconnect replaces a failed producer, and returns the change that undoes whatever failed writes left behind.
func (j *topicJournal) reconnect(ctx context.Context) (records, error) {
	// The first look spares a newer owner from being fenced. The second is the one that cannot go stale.
	var stored records
	for _, look := range []func(context.Context) (records, error){j.read, j.fenceAndRead} {
		var err error
		if stored, err = look(ctx); err != nil {
			return nil, err
		}
		if err := j.checkOwner(stored[ownerKey]); err != nil {
			return nil, err
		}
	}
	repairs := records{}
	for key := range stored {
		repairs[key] = nil
	}
	maps.Copy(repairs, j.confirmed)
	maps.DeleteFunc(repairs, func(k key, v *value) bool { return k == ownerKey || reflect.DeepEqual(v, stored[k]) })
	return repairs, nil
}

func (j *topicJournal) checkOwner(claim *value) error {
	if claim == nil || claim.Owner == j.self {
		return nil
	}
	return fault.Fenced.Errorf("the worker at %s has taken over the connectors in topic %s; "+
		"to run both workers, give each its own group.id and config.storage.topic", claim.Owner.Worker, j.Topic.Name)
}

func (j *topicJournal) fenceAndRead(ctx context.Context) (stored records, err error) {
	j.producer, err = j.Client.Connect(
		kgo.TransactionalID(j.Topic.Name), kgo.TransactionTimeout(transactionTimeout),
		kgo.DefaultProduceTopic(j.Topic.Name), kgo.ProducerLinger(0))
	if err != nil {
		return nil, err
	}
	if err := broker.EnsureCompacted(ctx, j.producer, j.Topic); err != nil {
		return nil, err
	}
	if _, _, err := j.producer.ProducerID(ctx); err != nil {
		return nil, broker.Classify(err)
	}
	return j.read(ctx)
}

func (j *topicJournal) read(ctx context.Context) (records, error) {
	stored := records{}
	var unreadable error
	err := broker.ReadToEnd(ctx, j.Client, j.Topic.Name, func(record *kgo.Record) {
		key, value, err := decode(record.Key, record.Value)
		if err != nil {
			unreadable = fmt.Errorf("cannot read the record at offset %d: %w", record.Offset, err)
			return
		}
		stored.apply(records{key: value})
	})
	return stored, errors.Join(err, unreadable)
}

// commit writes a change in one transaction, and returns the offset of one of its records.
func (j *topicJournal) commit(ctx context.Context, change records) (int64, error) {
	var batch []*kgo.Record
	for key, value := range change {
		rawKey, rawValue, err := encode(key, value)
		if err != nil {
			return 0, err
		}
		batch = append(batch, &kgo.Record{Key: rawKey, Value: rawValue})
	}
	if len(batch) == 0 {
		return 0, nil
	}
	// A record that may have reached the broker ignores its context. Only closing the client gives up on it.
	defer context.AfterFunc(ctx, j.producer.Close)()

	err := j.producer.BeginTransaction()
	if err == nil {
		err = j.producer.ProduceSync(ctx, batch...).FirstErr()
		err = cmp.Or(err, j.producer.EndTransaction(ctx, err == nil))
	}
	if errors.Is(err, kgo.ErrClientClosed) {
		err = cmp.Or(ctx.Err(), err)
	}
	return batch[0].Offset, broker.Classify(err)
}

func (j *topicJournal) watch(ctx context.Context) error {
	consumer, err := j.Client.Connect(
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{j.Topic.Name: {0: kgo.NewOffset().At(j.claimedAt)}}))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for ctx.Err() == nil {
		// The client retries a failed fetch by itself.
		for record := range consumer.PollFetches(ctx).RecordsAll() {
			key, claim, err := decode(record.Key, record.Value)
			if key != ownerKey {
				continue
			}
			if err != nil {
				return fault.Fenced.Errorf("another release has taken over the connectors in topic %s: %w", j.Topic.Name, err)
			}
			if err := j.checkOwner(claim); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *topicJournal) disconnect() {
	if j.producer != nil {
		j.producer.Close()
		j.producer = nil
	}
}
