package couchbase

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"github.com/rowtide/rowtide/internal/fault"
)

// refusal is an error that a property can mend.
type refusal fault.Problem

func (r refusal) Error() string { return r.Message }

func refuse(property, format string, arguments ...any) error {
	return refusal{Property: property, Message: fmt.Sprintf(format, arguments...)}
}

func denied(err error) bool { return errors.Is(err, gocbcore.ErrAuthenticationFailure) }

// statusOf returns the status with which a node turned a request down, and StatusSuccess if none did.
func statusOf(err error) memd.StatusCode {
	if answer, found := errors.AsType[*gocbcore.KeyValueError](err); found {
		return answer.StatusCode
	}
	return memd.StatusSuccess
}

// fromNode reports whether a node refused a connection or could not be reached.
func fromNode(err error) bool {
	_, answered := errors.AsType[*gocbcore.KeyValueError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreached := errors.AsType[*net.OpError](err)
	return answered || untrusted || unreached || denied(err) || errors.Is(err, gocbcore.ErrBucketNotFound)
}

// unknown recognises a scope or collection that does not exist, or on which the user has no role at all.
func unknown(err error) bool {
	return errors.Is(err, gocbcore.ErrCollectionNotFound) || errors.Is(err, gocbcore.ErrScopeNotFound)
}

func notRead(name string) error {
	return fault.BadRecord.Errorf("no collection %s is read; name one as scope.collection", name)
}

func noFilter(name string) error {
	return fault.BadRecord.Errorf("Couchbase can neither filter nor order what it streams; ask for all of %s", name)
}

// explain classifies the failure of a request of a user who has logged in.
func (s *Settings) explain(action string, err error) error {
	if denied(err) {
		return refuse(UserProperty, "the user may not %s; grant it the role Data DCP Reader (data_dcp_reader) on bucket %s",
			action, s.Bucket)
	}
	return fault.Transient.Errorf("cannot %s: %s", action, plainly(err))
}

func (s *Settings) explainLogin(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case untrusted:
		return refuse(authorityProperty, "the server is not trusted (%s); set %s to the cluster's root certificate, "+
			"and connect by a name that the node's certificate holds", plainly(err), authorityProperty)
	case errors.Is(err, gocbcore.ErrBucketNotFound), statusOf(err) == memd.StatusAccessError:
		return refuse(BucketProperty, "bucket %s does not exist, or the user has no role on it; correct %s, or grant the role "+
			"Data DCP Reader (data_dcp_reader) on the bucket", s.Bucket, BucketProperty)
	case denied(err):
		return refuse(PasswordProperty, "the server refused the login; check %s and %s", UserProperty, PasswordProperty)
	default:
		return fault.Transient.Errorf("cannot connect to %s (%s); check that the port is the data service's, and that %s suits it",
			strings.Join(s.Seeds, ", "), plainly(err), TLSProperty)
	}
}

// plainly leaves out the JSON that the library appends to its errors.
func plainly(err error) string {
	message, _, _ := strings.Cut(err.Error(), " | {")
	return message
}
