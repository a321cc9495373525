package connect

import (
	"errors"
	"fmt"
)

// The reasons for which a worker refuses a request. Test for them with errors.Is.
var (
	ErrNotFound    = errors.New("not found")
	ErrInvalid     = errors.New("invalid")
	ErrConflict    = errors.New("conflict")
	ErrUnavailable = errors.New("unavailable")
)

// refusal keeps its reason out of its message, since clients match some of Connect's messages whole.
type refusal struct {
	reason  error
	message string
}

func (r refusal) Error() string { return r.message }

func (r refusal) Unwrap() error { return r.reason }

func refuse(reason error, format string, arguments ...any) error {
	return refusal{reason, fmt.Sprintf(format, arguments...)}
}
