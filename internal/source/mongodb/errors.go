package mongodb

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/description"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/rowtide/rowtide/internal/fault"
)

// The server's error codes.
const (
	unauthorized         = 13
	authenticationFailed = 18
	keyNotFound          = 211 // A server that has just started has yet to load the keys that sign its cluster's time.
	invalidResumeToken   = 260
	tokenNotFound        = 280
	historyLost          = 286
	tooLarge             = 10334
)

// passingCodes are those of a server that is unreachable, stopping, changing its role or short of time, and of a cursor
// that was ended by an operator, by its age or by DDL.
var passingCodes = []int{
	6, 7, 24, 43, 50, 63, 70, 89, 91, 133, 134, 136, 150, 175, 189, 202, keyNotFound, 234, 237, 262, 384, 462,
	9001, 10107, 11600, 11601, 11602, 13388, 13435, 13436,
}

// codeOf returns the server's code in an error, or zero.
func codeOf(err error) int {
	if failure, found := errors.AsType[mongo.CommandError](err); found && failure.Code != 0 {
		return int(failure.Code)
	}
	failure, _ := errors.AsType[driver.Error](err)
	return int(failure.Code)
}

// classify gives a class to an error of the driver's. Any other keeps its own.
func classify(err error) error {
	switch {
	case err == nil, fault.ClassOf(err) != fault.Operator, errors.Is(err, context.Canceled):
		return err
	case codeOf(err) == authenticationFailed:
		return fault.Operator.Errorf("MongoDB refused the login; check the user, the password, and the database that holds the account, "+
			"which is mongodb.authsource or the URL's authSource, as in ?authSource=admin: %w", err)
	case isUninitiated(err):
		return fault.Transient.Errorf("%s (%w)", uninitiatedRemedy, err)
	case isOutage(err):
		return fault.Transient.Errorf("%w", err)
	default:
		return err
	}
}

const uninitiatedRemedy = "the server is not a member of a replica set yet, so it has no change stream; in mongosh, run: rs.initiate()"

func isUninitiated(err error) bool {
	failure, _ := errors.AsType[topology.ServerSelectionError](err)
	return len(failure.Desc.Servers) == 1 && failure.Desc.Servers[0].Kind == description.ServerKindRSGhost
}

func isOutage(err error) bool {
	_, unreachable := errors.AsType[topology.ServerSelectionError](err)
	_, broken := errors.AsType[net.Error](err)
	labelled, hasLabels := errors.AsType[mongo.LabeledError](err)
	return unreachable || broken || mongo.IsNetworkError(err) || mongo.IsTimeout(err) || slices.Contains(passingCodes, codeOf(err)) ||
		hasLabels && slices.ContainsFunc([]string{"ResumableChangeStreamError", "TransientTransactionError"}, labelled.HasErrorLabel) ||
		isRetryable(err)
}

// isRetryable recognises a pool that was cleared because its server went away.
func isRetryable(err error) bool {
	retryable, found := errors.AsType[poolError](err)
	return found && retryable.Retryable()
}

type poolError interface {
	error
	driver.RetryablePoolError
}

func withRemedy(err error) error {
	if fault.ClassOf(err) != fault.HistoryLost {
		return err
	}
	return fault.HistoryLost.Errorf("%w. To copy the collections afresh, use rowtide resync or rowtide run --resync, "+
		"or set snapshot.mode=when_needed", err)
}

// explain names the cause and the remedy of an error of the change stream.
func (s *stream) explain(ctx context.Context, err error) error {
	switch code := codeOf(err); {
	case code == historyLost:
		gap := "the oplog no longer reaches back to the position at " + s.at.time().String()
		if oldest, err := s.server.oldest(ctx); err == nil {
			gap += ", and now starts at " + oldest.String()
		}
		return fault.HistoryLost.Errorf("%s, so the changes between are lost", gap)
	case code != tokenNotFound && code != invalidResumeToken && code != tooLarge:
		return err
	case code == tooLarge:
		return fault.Operator.Errorf("an event after %s is over 16 MB; upgrade MongoDB to 6.0.9 or later, which can split it, "+
			"or leave large fields out with %s: %w", s.at.time(), pipelineProperty, err)
	case s.repeating || s.at.token == nil || bytes.Equal(s.at.token, s.unfound):
		return fault.Operator.Errorf("the change stream cannot go on; %s must leave each event's _id as it is: %w", pipelineProperty, err)
	case s.at.cluster == "":
		return fault.HistoryLost.Errorf("this cluster's oplog lacks the event of the position at %s, so the changes since then are unknown (%w)",
			s.at.time(), err)
	default:
		// The event is filtered out now, or is not split as it was.
		s.unfound = slices.Clone(s.at.token)
		return fault.Transient.Errorf("the server does not recognise the position's event, so it is looked for by its time: %w", err)
	}
}
