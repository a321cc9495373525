package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

const (
	// fullBatch is the size of a batch under load. Larger ones compress no better.
	fullBatch = 1 << 20
	// linger is how long a batch may wait to fill. It adds no latency, because a commit sends everything at once.
	linger = 20 * time.Millisecond
)

// producer sends records and commits them. Its first failure is final.
type producer struct {
	client     *kgo.Client
	properties broker.Properties
	settings   broker.Producer
	// transaction is nil if exactly-once is off.
	transaction *transaction
	// capacities maps a topic to the size of its largest batch. The client reads it when it first meets the topic.
	capacities sync.Map

	// alive ends at the first failure, which is its cause. Every wait is on it.
	alive context.Context //nolint:containedctx // It is the producer's lifetime, not a request's.
	fail  context.CancelCauseFunc
	// progressed is set whenever Kafka takes a record.
	progressed atomic.Bool
}

func newProducer(o Offsets, control *kgo.Client, claim *claim) (*producer, error) {
	settings, err := o.Client.Producer()
	if err != nil {
		return nil, err
	}
	p := &producer{properties: o.Client, settings: settings}
	p.alive, p.fail = context.WithCancelCause(context.Background())
	options := []kgo.Opt{
		kgo.RecordPartitioner(partitioner{}),
		kgo.WithCompressor(settings.Compressor),
		kgo.ProducerLinger(linger),
		kgo.ProducerBatchMaxBytesFn(p.capacity),
		kgo.BrokerMaxWriteBytes(int32(max(settings.MaxRequestSize, 2*fullBatch) + fullBatch)),
		kgo.MaxBufferedRecords(math.MaxInt32), // The buffer bounds memory, in bytes.
		kgo.UnknownTopicRetries(15),           // A few seconds, for a new topic's leader to hear of it.
		kgo.StopProducerOnDataLossDetected(),
	}
	if o.ExactlyOnce {
		options = append(options, kgo.TransactionalID(o.transactionalID()),
			kgo.TransactionTimeout(settings.TransactionTimeout), kgo.WithHooks(p))
	}
	if p.client, err = o.Client.Connect(options...); err != nil {
		return nil, err
	}
	if o.ExactlyOnce {
		p.transaction = &transaction{id: o.transactionalID(), client: p.client, control: control, claim: claim}
	}
	go p.watch()
	return p, nil
}

func (p *producer) capacity(topic string) int32 {
	stored, _ := p.capacities.Load(topic)
	if capacity, found := stored.(int); found {
		return int32(capacity)
	}
	return fullBatch
}

// watch turns a stall into a failure, since the client would retry a record that may have arrived for ever. It
// counts ticks rather than time, so that a process that was frozen does not blame the broker.
func (p *producer) watch() {
	const tick = broker.Patience / 10
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for stalled := time.Duration(0); stalled <= broker.Patience; stalled += tick {
		select {
		case <-p.alive.Done():
			return
		case <-ticker.C:
		}
		if p.progressed.Swap(false) || p.client.BufferedProduceRecords() == 0 {
			stalled = 0
		}
	}
	p.fail(fault.Transient.Errorf("Kafka has taken no record for %v: a broker is down, or too few replicas are in sync",
		broker.Patience))
}

// OnBrokerE2E keeps the client from repeating an unanswered commit. Under transaction protocol 1 the first request
// could still arrive, and commit half of the next transaction.
func (p *producer) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, exchange kgo.BrokerE2E) {
	if err := exchange.Err(); err != nil && key == kmsg.EndTxn.Int16() {
		p.fail(fault.Transient.Errorf("Kafka did not answer a commit: %w", err))
	}
}

func (p *producer) fence(ctx context.Context) error {
	if p.transaction == nil {
		return nil
	}
	err := p.transaction.fence(ctx)
	return withGrant(err, p.properties, broker.TransactionalIDResource(p.transaction.id), kmsg.ACLOperationWrite)
}

// do runs some work under the producer's lifetime, which ends if ctx does or the work fails.
func (p *producer) do(ctx context.Context, work func() error) error {
	defer context.AfterFunc(ctx, func() { p.fail(ctx.Err()) })()
	err := p.err()
	if err == nil {
		err = work()
	}
	if err == nil {
		return nil
	}
	// A failure in the background has nothing to do with the change at which it came to light.
	if failure := p.err(); errors.Is(err, failure) {
		err = failure
	}
	p.fail(err)
	if p.transaction != nil && fault.ClassOf(err) == fault.Fenced {
		return p.transaction.explainRejection(ctx)
	}
	return err
}

func (p *producer) err() error { return context.Cause(p.alive) }

// blame returns the failure that cut a wait short, or else the wait's own error.
func (p *producer) blame(err error) error {
	if failure := p.err(); failure != nil {
		return failure
	}
	return broker.Classify(err)
}

// send buffers a record, which the client owns until it calls done. That must pass the outcome on to settle.
func (p *producer) send(record *kgo.Record, done func(*kgo.Record, error)) error {
	if p.transaction != nil && !p.transaction.open {
		if err := p.transaction.begin(p.alive); err != nil {
			return p.blame(err)
		}
	}
	p.client.Produce(context.Background(), record, done)
	return nil
}

// refusal is Kafka's answer to a batch that it did not take.
type refusal struct {
	topic string
	error
}

func (r refusal) Unwrap() error { return r.error }

func (p *producer) settle(record *kgo.Record, err error) {
	switch {
	case err == nil && !p.progressed.Load():
		p.progressed.Store(true)
	case err != nil && p.alive.Err() == nil:
		err = broker.Classify(fmt.Errorf("write to topic %s: %w", record.Topic, err))
		p.fail(refusal{record.Topic, withGrant(err, p.properties, broker.TopicResource(record.Topic), kmsg.ACLOperationWrite)})
	}
}

// flush waits until Kafka has taken every record that was sent.
func (p *producer) flush() error { return p.blame(p.client.Flush(p.alive)) }

// commit makes what was sent durable, together with some records for the offsets topic.
func (p *producer) commit(offsets ...*kgo.Record) error {
	// With no transaction, only the order keeps a position from getting ahead of its records.
	if p.transaction == nil {
		if err := p.flush(); err != nil {
			return err
		}
	}
	for _, offset := range offsets {
		if err := p.send(offset, p.settle); err != nil {
			return err
		}
	}
	if err := p.flush(); err != nil || p.transaction == nil {
		return err
	}
	return p.blame(p.transaction.commit(p.alive))
}

func (p *producer) close() {
	p.fail(kgo.ErrClientClosed)
	p.client.Close()
	if p.transaction != nil {
		p.transaction.abort()
	}
}
