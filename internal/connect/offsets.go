package connect

import (
	"context"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

// Offsets returns a connector's stored positions.
func (w *Worker) Offsets(name string) (entries []kafka.Entry, err error) {
	current, err := w.find(name)
	if err != nil {
		return nil, err
	}
	err = w.useOffsets(current, func(ctx context.Context, offsets connector.Offsets) error {
		entries, err = offsets.List(ctx)
		return err
	})
	return entries, err
}

// AlterOffsets sets or removes some of a stopped connector's positions.
func (w *Worker) AlterOffsets(ctx context.Context, name string, entries []kafka.Entry) error {
	return w.modifyOffsets(ctx, name, func(ctx context.Context, offsets connector.Offsets) error {
		return offsets.Alter(ctx, entries)
	})
}

// ResetOffsets removes all of a stopped connector's positions.
func (w *Worker) ResetOffsets(ctx context.Context, name string) error {
	return w.modifyOffsets(ctx, name, func(ctx context.Context, offsets connector.Offsets) error { return offsets.Reset(ctx) })
}

func (w *Worker) modifyOffsets(ctx context.Context, name string, modify func(context.Context, connector.Offsets) error) error {
	return w.inTurn(ctx, name, func(context.Context) error {
		var current *holding
		err := w.withHolding(name, func(held *holding) error {
			if held.Target != cluster.Stopped {
				return refuse(ErrInvalid, "Connectors must be in the STOPPED state before their offsets can be modified. "+
					"Send PUT /connectors/%s/stop first.", name)
			}
			// No worker resumes the connector while this one holds it.
			current = held
			held.users.Add(1)
			return nil
		})
		if err != nil {
			return err
		}
		defer current.users.Done()
		defer w.slots.forget(name)
		if err := w.useOffsets(current.Connector, modify); err != nil {
			return err
		}
		w.log.Info("connector's offsets changed", "connector", name)
		return nil
	})
}

func (w *Worker) useOffsets(current cluster.Connector, use func(context.Context, connector.Offsets) error) error {
	offsets, err := w.runtime.Offsets(current.Config)
	if err != nil {
		return err
	}
	return w.withServer(func(ctx context.Context) error { return use(ctx, offsets) })
}
