package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

// transaction runs a producer's transactions, one after another, and keeps its claim up to date.
type transaction struct {
	id      string
	client  *kgo.Client // The producer.
	control *kgo.Client
	claim   *claim

	support     transactionSupport
	open        bool
	committedAt time.Time
	// answers counts those about a transaction's state, and nearby is set once one has come quickly.
	answers int
	nearby  bool
}

// fence takes the transactional id, unless it was taken from this claim. Kafka answers only once it has finished
// whatever transaction the last holder left.
func (t *transaction) fence(ctx context.Context) (err error) {
	if t.support, err = askTransactionSupport(ctx, t.control); err != nil {
		return fmt.Errorf("reach Kafka: %w", err)
	}
	if t.support.describes {
		if err := t.claim.verify(ctx, t.control, t.id); err != nil {
			return err
		}
	}
	// If the answer is lost, the epoch that it held must not be taken for somebody else's.
	*t.claim = claim{}
	err = broker.Retry(ctx, func(ctx context.Context) error {
		taken, err := t.identity(ctx)
		*t.claim = claim{held: err == nil, identity: taken, bumps: t.support.bumps}
		return err
	})
	if err != nil {
		return fmt.Errorf("take the transactional id %s: %w", t.id, err)
	}
	return nil
}

func (t *transaction) identity(ctx context.Context) (identity, error) {
	id, epoch, err := t.client.ProducerID(ctx)
	return identity{id, epoch}, err
}

func (t *transaction) begin(ctx context.Context) error {
	t.awaitCompletion(ctx)
	t.open = true
	return t.client.BeginTransaction()
}

// awaitCompletion waits, for a moment, until the coordinator has marked the last commit in every partition. Under
// protocol 2, a broker that is sent records before then sleeps for 20 ms, which is ten times what it takes. A distant
// one has finished by the time that records reach it.
func (t *transaction) awaitCompletion(ctx context.Context) {
	const brokerSleep, enoughAnswers = 20 * time.Millisecond, 5
	for t.support.bumps && (t.nearby || t.answers < enoughAnswers) && time.Since(t.committedAt) < brokerSleep {
		asked := time.Now()
		patient, cancel := context.WithTimeout(ctx, time.Second)
		state, _, err := describeTransaction(patient, t.control, t.id)
		cancel()
		t.answers, t.nearby = t.answers+1, t.nearby || time.Since(asked) < brokerSleep/4
		if err != nil || state.State != "PrepareCommit" {
			return
		}
		time.Sleep(time.Millisecond / 2)
	}
}

// commit ends the transaction, all of whose records Kafka must have taken.
func (t *transaction) commit(ctx context.Context) error {
	if !t.open {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, broker.Patience)
	defer cancel()

	// After some errors the client takes a new epoch by itself and sends the rest under it. That aborted the first
	// part of the transaction, so the second must not commit.
	current, err := t.identity(ctx)
	if err == nil && current != t.claim.identity {
		t.claim.identity = current
		return fault.Transient.Errorf("Kafka lost track of the producer and aborted its transaction")
	}
	if err == nil {
		err = t.client.EndTransaction(ctx, kgo.TryCommit)
	}
	if err == nil {
		current, err = t.identity(ctx)
	}
	if err != nil {
		return fmt.Errorf("commit the transaction: %w", err)
	}
	t.claim.identity, t.open, t.committedAt = current, false, time.Now()
	return nil
}

// explainRejection says why Kafka no longer accepts the producer's epoch.
func (t *transaction) explainRejection(ctx context.Context) error {
	if !t.support.describes {
		return takenOver(t.id)
	}
	if err := t.claim.verify(ctx, t.control, t.id); err != nil {
		return err
	}
	return fault.Transient.Errorf("Kafka aborted a transaction that had been open for longer than transaction.timeout.ms")
}

// abortTimeout is long enough for a busy broker, and short enough not to hold up a stop when it is down.
const abortTimeout = 3 * time.Second

// abort spares readers the wait for an open transaction to time out. It bypasses the producer, which might first ask
// for a new epoch, whereas a request under a stale one does nothing.
func (t *transaction) abort() {
	if !t.open {
		return
	}
	t.open = false
	ctx, cancel := context.WithTimeout(context.Background(), abortTimeout)
	defer cancel()
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = t.id, t.claim.id, t.claim.epoch
	// If this fails, the next writer's fence aborts instead.
	response, err := request.RequestWith(ctx, t.control)
	if err == nil && response.ErrorCode == 0 && response.ProducerID >= 0 {
		t.claim.identity = identity{response.ProducerID, response.ProducerEpoch}
	}
}
