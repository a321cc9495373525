package retention

import (
	"context"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

const (
	// patience bounds each call to a server.
	patience = 10 * time.Second
	// mostLogins is how many connectors' logins are tried on a server, since many refusals could lock an account.
	mostLogins = 3
)

// Reader is a connector that has a place in a database's log.
type Reader struct {
	Connector string
	Kind      Kind
	// Server holds no secret. Slot is set for KindSlot.
	Server, Slot string
	Log          source.Retainer
	// Stored returns the position that the sink has, or nil.
	Stored func(context.Context) (change.Checkpoint, error)
	// Redact takes the connector's secrets out of a text.
	Redact func(string) string

	// Running says that its pipeline is at work.
	Running bool
	// Foreground says that it is a pipeline of `rowtide run`, which may never have run, or may be running now.
	Foreground bool
	// Elsewhere says that another worker samples it.
	Elsewhere bool
}

// unknown is the slot of a reader that nothing was found out about.
func (r Reader) unknown(cause string) Slot {
	return Slot{
		Kind: r.Kind, Server: r.Server, Name: r.Slot, Connector: r.Connector,
		Status: Unknown, Advice: cause, SampledAt: time.Now().UTC(),
	}
}

// byServer groups readers, with those first whose logins are known to work.
func byServer(readers []Reader) map[serverKey][]Reader {
	groups := map[serverKey][]Reader{}
	for _, running := range []bool{true, false} {
		for _, reader := range readers {
			if key := (serverKey{reader.Kind, reader.Server}); reader.Running == running {
				groups[key] = append(groups[key], reader)
			}
		}
	}
	return groups
}

type serverKey struct {
	kind    Kind
	address string
}

// look asks a server under the login of one of its readers, which it returns.
func look(ctx context.Context, readers []Reader, stored []change.Checkpoint) (found source.Retention, login Reader, err error) {
	for _, login = range readers[:min(len(readers), mostLogins)] {
		err = login.call(ctx, func(ctx context.Context) (err error) {
			found, err = login.Log.Retention(ctx, stored)
			return err
		})
		if err == nil || fault.ClassOf(err) == fault.Transient {
			break
		}
	}
	return found, login, err
}

// call bounds some work, and keeps the reader's secrets out of its error.
func (r Reader) call(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := fault.Contain(func() error { return work(ctx) })
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fault.Transient.Errorf("no answer within %v: %s", patience, r.Redact(err.Error()))
	default:
		return fault.ClassOf(err).Errorf("%s", r.Redact(err.Error()))
	}
}
