package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/fault"
)

// remedies says what to do about the answers that need an operator.
var remedies = map[*kerr.Error]string{
	kerr.SaslAuthenticationFailed:           "check the login in sasl.jaas.config",
	kerr.UnsupportedSaslMechanism:           "set sasl.mechanism to one that the broker's listener enables",
	kerr.TopicAuthorizationFailed:           "the Kafka user lacks the ACL Write, Read or Create on the topic",
	kerr.GroupAuthorizationFailed:           "the Kafka user needs the ACL Read on the group",
	kerr.TransactionalIDAuthorizationFailed: "the Kafka user needs the ACL Write on the transactional id",
	kerr.ClusterAuthorizationFailed:         "the Kafka user lacks a cluster ACL, such as IdempotentWrite before Kafka 2.8",
	kerr.InvalidTransactionTimeout:          "lower transaction.timeout.ms to the broker's transaction.max.timeout.ms",
	kerr.InvalidTopicException:              "a topic's name has up to 249 letters, digits, dots, dashes and underscores",
}

const checkProtocol = "if this lasts, check security.protocol"

// passing lists the answers that a new producer gets past, although the one that received them cannot retry.
var passing = []*kerr.Error{
	kerr.BrokerNotAvailable, kerr.ConcurrentTransactions, kerr.InvalidProducerIDMapping, kerr.InvalidTxnState,
	kerr.OperationNotAttempted, kerr.OutOfOrderSequenceNumber, kerr.RebootstrapRequired, kerr.TransactionAbortable,
	kerr.TransactionCoordinatorFenced, kerr.UnknownProducerID, kerr.UnknownServerError,
}

// refusedHandshake matches the TLS alerts that are about us, for which crypto/tls exports no type. A broker that is
// shutting down may send others.
var refusedHandshake = regexp.MustCompile(`remote error: tls: .*(certificate|handshake failure|protocol version)`)

// classified marks an error that Classify has already explained.
type classified struct{ error }

func (c classified) Unwrap() error { return c.error }

// Classify gives an error from a Kafka client its fault.Class, and its remedy if it has one. Nil stays nil, and an
// error that has been here before stays as it is.
//
// Kafka answers a producer whose transaction timed out as it answers one that was replaced. Both are fault.Fenced.
func Classify(err error) error {
	if _, done := errors.AsType[classified](err); done || err == nil || fault.ClassOf(err) != fault.Operator {
		return err
	}
	if shards, found := errors.AsType[*kadm.ShardErrors](err); found && len(shards.Errs) > 0 {
		return Classify(shards.Errs[0].Err)
	}
	class, remedy := diagnose(err)
	if remedy != "" {
		err = fmt.Errorf("%w; %s", err, remedy)
	}
	return classified{class.Errorf("%w", err)}
}

func diagnose(err error) (class fault.Class, remedy string) {
	if answer, found := errors.AsType[*kerr.Error](err); found {
		switch {
		case answer == kerr.ProducerFenced, answer == kerr.InvalidProducerEpoch:
			return fault.Fenced, ""
		case answer == kerr.IllegalSaslState:
			// It is also the answer to logging in twice within a second, as a token at the end of its life demands.
			return fault.Transient, checkProtocol
		case answer.Retriable, slices.Contains(passing, answer):
			return fault.Transient, ""
		default:
			return fault.Operator, remedies[answer]
		}
	}
	if _, found := errors.AsType[*tls.CertificateVerificationError](err); found {
		return fault.Operator, "the broker's certificate must be signed by an authority in ssl.truststore.location, " +
			"and name the host that is dialled"
	}
	if _, found := errors.AsType[tls.RecordHeaderError](err); found {
		return fault.Operator, "the listener does not use TLS: check security.protocol"
	}
	if refusedHandshake.MatchString(err.Error()) {
		return fault.Operator, "the broker refused the TLS handshake: check ssl.keystore.location and ssl.enabled.protocols"
	}
	if strings.Contains(err.Error(), "appear to be a tls alert") {
		return fault.Operator, "the listener uses TLS: check security.protocol"
	}
	// A broker that is going down hangs up just as one that wants another protocol does.
	if _, found := errors.AsType[*kgo.ErrFirstReadEOF](err); found {
		return fault.Transient, checkProtocol
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.Transient, "Kafka did not answer in time"
	}
	// The client's own errors are about connections, and it exports few of them.
	return fault.Transient, ""
}

// operatorError is an error of this package's own, which Classify must not take for a failed connection.
func operatorError(format string, arguments ...any) error {
	return classified{fault.Operator.Errorf(format, arguments...)}
}

// answer returns the error for a code in a response, with the broker's own words if it sent any.
func answer(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err == nil || message == nil || *message == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, *message)
}
