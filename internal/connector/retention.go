package connector

import (
	"context"
	"fmt"
	"strings"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/source"
)

// keptLog says where a database keeps its log for a connector.
type keptLog struct {
	kind retention.Kind
	slot string
	// unused says that the connector only copies, and dropped that it gives up its place whenever it is stopped.
	unused, dropped bool
}

// Reader returns the connector as a reader of its source's log, if it is one. It connects to nothing.
func (c *Connector) Reader() (retention.Reader, bool) {
	from, isDatabase := c.source.(*databaseSource)
	if !isDatabase || from.database.log().unused {
		return retention.Reader{}, false
	}
	log, task := from.database.log(), c.idleTask()
	defer task.feed.disconnect()
	retainer, retains := task.feed.origin.(source.Retainer)
	_, address, _ := strings.Cut(from.place().url, "://")
	address, _, _ = strings.Cut(address, "/")
	return retention.Reader{
		Connector: c.Name, Kind: log.kind, Server: c.secrets.Redact(address), Slot: log.slot, Log: retainer, Redact: c.secrets.Redact,
		Stored: func(ctx context.Context) (change.Checkpoint, error) {
			if log.dropped {
				return nil, nil
			}
			stored, err := task.sink.Checkpoint(ctx)
			if err == nil && stored != nil {
				stored, _, err = backfill.Position(stored)
			}
			return stored, err
		},
	}, retains
}

// Reader is Connector.Reader for a stored config. One that does not load still has its slot, and says why it cannot be sampled.
func (d *Defaults) Reader(values config.Values) (retention.Reader, bool) {
	parsed, report := d.Parse(values)
	if parsed != nil {
		return parsed.Reader()
	}
	class, found := Lookup(values[classProperty])
	if !found || class.Type != Source {
		return retention.Reader{}, false
	}
	from, isDatabase := class.newCapture(values).(*databaseSource)
	if !isDatabase {
		return retention.Reader{}, false
	}
	reader := retention.Reader{
		Connector: values[nameProperty], Kind: from.database.log().kind, Redact: report.Secrets.With(d.secrets).Redact,
		Log:    unloaded{fmt.Errorf("the config of connector %s does not load: %w", values[nameProperty], report.Problems.Err())},
		Stored: func(context.Context) (change.Checkpoint, error) { return nil, nil },
	}
	if isDirect(values) {
		values = withOwnNames(class, values)
	}
	if reader.Kind == retention.KindSlot {
		reader.Slot = slotOf(values)
	}
	return reader, true
}

type unloaded struct{ cause error }

func (u unloaded) Retention(context.Context, []change.Checkpoint) (source.Retention, error) {
	return source.Retention{}, u.cause
}

// Stored returns the position that the task has last stored, or nil if only its sink can tell.
func (t *Task) Stored() change.Checkpoint {
	if origin, remembers := t.feed.origin.(interface{ Stored() change.Checkpoint }); remembers {
		return origin.Stored()
	}
	return nil
}
