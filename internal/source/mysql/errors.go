package mysql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
)

// The server's numbers for errors.
const (
	codeLoginRefused   = 1045
	codeNoSuchDatabase = 1049
	codeNoSuchColumn   = 1054
	codeNoSuchSession  = 1094
	codeNoSuchTable    = 1146
	codeLockTimeout    = 1205
)

// isRejected reports whether the server will not run a statement, however often it is asked.
func isRejected(err error) bool {
	return myconnect.Code(err) != 0 && fault.ClassOf(err) != fault.Transient
}

// isDenied reports whether the server refused a statement for want of a privilege.
func isDenied(err error) bool {
	const onDatabase, onTable, onColumn, specific = 1044, 1142, 1143, 1227
	return slices.Contains([]uint16{onDatabase, onTable, onColumn, specific}, myconnect.Code(err))
}

func isGone(err error) bool {
	return myconnect.Code(err) == codeNoSuchTable || myconnect.Code(err) == codeNoSuchDatabase
}

// refusal is a failure that a piece or a request is to blame for.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refuse(format string, arguments ...any) error { return refusal{fmt.Errorf(format, arguments...)} }

// blame keeps the class BadRecord for refusals, so that a value that cannot be read is no reason to give a table up.
func blame(err error) error {
	switch _, refused := errors.AsType[refusal](err); {
	case refused:
		return fault.BadRecord.Errorf("%w", err)
	case fault.ClassOf(err) == fault.BadRecord:
		return fault.Operator.Errorf("%w", err)
	}
	return err
}

func (s *Source) withRemedy(err error) error {
	if fault.ClassOf(err) != fault.HistoryLost {
		return err
	}
	return fault.HistoryLost.Errorf("%w. To copy the tables afresh, %s", err, s.copyRemedy())
}

func (s *Source) copyRemedy() string {
	const remedy = "run `rowtide resync NAME` or `rowtide run --resync`, or set snapshot.mode=when_needed"
	if s.settings.Mirror {
		return remedy
	}
	return remedy + ", under which the rows that were deleted in the gap stay downstream"
}
