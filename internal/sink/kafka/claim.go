package kafka

import (
	"context"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

// claim is what a Sink last knew of its hold on the transactional id. The zero claim holds nothing.
//
// Kafka gives the same answer to a producer whose transaction timed out as to one that was replaced, and asking for
// a new epoch under the old one aborts the replacement's open transaction. Only reading the coordinator's state
// tells the two apart and disturbs nobody. A wrong verdict costs no data, since whoever goes on fences first.
type claim struct {
	held bool
	identity
	// bumps is set under transaction protocol 2, where the end of each transaction raises the epoch.
	bumps bool
}

// identity is what Kafka knows a producer by.
type identity struct {
	id    int64
	epoch int16
}

type transactionState = kmsg.DescribeTransactionsResponseTransactionState

// explains reports whether the coordinator could be in a state with no other producer having taken the id. One that
// takes it raises the epoch and leaves the state Empty, then Ongoing.
func (c claim) explains(state transactionState) bool {
	aborted := state.State == "PrepareAbort" || state.State == "CompleteAbort" || state.State == "PrepareEpochFence"
	committed := state.State == "PrepareCommit" || state.State == "CompleteCommit"
	raised := int(state.ProducerEpoch) - int(c.epoch)
	if state.ProducerID != c.id {
		// A producer that has run out of epochs is given a new id, at epoch zero.
		if c.epoch < math.MaxInt16-1 {
			return false
		}
		raised = int(state.ProducerEpoch) + 1
	}
	switch {
	case aborted:
		return raised <= 2 // A timeout raises it once, and twice in Kafka 4.0.
	case committed && c.bumps:
		return raised <= 1 // Our commit went through, and its answer was lost.
	default:
		return raised <= 0
	}
}

// verify fails with fault.Fenced if another producer has taken the id. It changes nothing.
func (c claim) verify(ctx context.Context, client *kgo.Client, transactionalID string) error {
	if !c.held {
		return nil
	}
	return broker.Retry(ctx, func(ctx context.Context) error {
		state, found, err := describeTransaction(ctx, client, transactionalID)
		if err != nil || !found || c.explains(state) {
			return err
		}
		return takenOver(transactionalID)
	})
}

func takenOver(transactionalID string) error {
	return fault.Fenced.Errorf("another producer has taken over the transactional id %s, so this one has stopped; "+
		"the connector is running elsewhere under the same group.id and name, or its offsets were changed", transactionalID)
}

// describeTransaction finds nothing if the id has expired, which takes a week without a transaction.
func describeTransaction(ctx context.Context, client *kgo.Client, transactionalID string) (transactionState, bool, error) {
	request := kmsg.NewPtrDescribeTransactionsRequest()
	request.TransactionalIDs = []string{transactionalID}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return transactionState{}, false, err
	}
	if len(response.TransactionStates) == 0 || response.TransactionStates[0].ErrorCode == kerr.TransactionalIDNotFound.Code {
		return transactionState{}, false, nil
	}
	state := response.TransactionStates[0]
	return state, true, kerr.ErrorForCode(state.ErrorCode)
}

// transactionSupport is what a cluster can do beyond the basics.
type transactionSupport struct {
	describes bool // From Kafka 3.0.
	bumps     bool // From Kafka 4.0.
}

func askTransactionSupport(ctx context.Context, client *kgo.Client) (transactionSupport, error) {
	var support transactionSupport
	err := broker.Retry(ctx, func(ctx context.Context) error {
		request := kmsg.NewPtrApiVersionsRequest()
		request.ClientSoftwareName, request.ClientSoftwareVersion = "rowtide", "1"
		response, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		for _, key := range response.ApiKeys {
			support.describes = support.describes || key.ApiKey == kmsg.DescribeTransactions.Int16()
		}
		for _, feature := range response.FinalizedFeatures {
			support.bumps = support.bumps || feature.Name == "transaction.version" && feature.MaxVersionLevel >= 2
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	return support, err
}
