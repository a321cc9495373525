package registry

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/rowtide/rowtide/internal/fault"
)

func classify(err error) error {
	if err == nil {
		return nil
	}
	if refusal, answered := errors.AsType[*sr.ResponseError](err); answered {
		return classifyRefusal(refusal)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, garbled := errors.AsType[*json.SyntaxError](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		return fmt.Errorf("the schema registry is not trusted: %w; "+
			"name its authority in the converter's schema.registry.ssl.truststore.location", err)
	case operation != nil && operation.Op == "remote error":
		return fmt.Errorf("the schema registry refused the TLS handshake: %w; "+
			"if it wants a certificate, set the converter's schema.registry.ssl.keystore.location", err)
	case garbled, errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; %s", err, addressRemedy)
	default:
		return fault.Transient.Errorf("the schema registry cannot be reached: %w", err)
	}
}

const addressRemedy = "check the URL of the converter's schema registry"

func classifyRefusal(refusal *sr.ResponseError) error {
	// A message may quote whole schemas.
	answer := fmt.Sprintf("%s %s answered %d %.600s", refusal.Method, refusal.URL, refusal.StatusCode, refusal.Message)
	switch status := refusal.StatusCode; {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return fault.Transient.Errorf("the schema registry is unavailable: %s", answer)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("the schema registry denied access (%s); check the converter's basic.auth.user.info or "+
			"bearer.auth.token, and that user's rights", answer)
	// A registry's own codes add two digits to the status. A bare one comes from a wrong path.
	case status == http.StatusNotFound && refusal.ErrorCode/100 == status:
		return fmt.Errorf("%w (%s)", ErrNotFound, answer)
	case status == http.StatusConflict:
		return fmt.Errorf("%w (%s)", ErrIncompatible, answer)
	case refusal.ErrorCode == sr.ErrInvalidSchema.Code:
		return fmt.Errorf("%w (%s)", ErrInvalid, answer)
	case status == http.StatusUnprocessableEntity:
		return fmt.Errorf("the schema registry refused: %s", answer)
	default:
		return fmt.Errorf("%s; %s", answer, addressRemedy)
	}
}
