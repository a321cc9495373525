package sql

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink"
)

// family returns the ledgers of all the pipeline's rows, or none if it has never been divided.
func (l ledger) family(ctx context.Context) ([]ledger, error) {
	if l.settings.Share.Positions == nil {
		return nil, nil
	}
	rows, err := l.conn.Query(ctx, "SELECT pipeline FROM "+ledgerTable+" ORDER BY pipeline")
	if err != nil {
		return nil, err
	}
	var family []ledger
	for _, name := range slices.Concat(rows...) {
		if name == l.settings.Name || strings.HasPrefix(name, sink.RowPrefix(l.settings.Name)) {
			family = append(family, ledger{l.conn, l.settings, name})
		}
	}
	if len(family) == 1 && family[0].row == l.settings.Name {
		return nil, nil
	}
	return family, nil
}

// fenceOthers follows a claim. It takes the rows of other divisions from their writers, and then visits each, if asked.
func (l ledger) fenceOthers(ctx context.Context, visit func(ledger, claim) error) (family []ledger, err error) {
	if family, err = l.family(ctx); err != nil {
		return nil, err
	}
	for _, other := range family {
		if other.row == l.row || l.settings.Share.Beside(l.settings.Name, other.row) {
			continue
		}
		taken, err := other.take(ctx, rand.Text())
		if err == nil && visit != nil {
			err = visit(other, taken)
		}
		if err != nil {
			return nil, err
		}
	}
	return family, nil
}

// merge returns the whole checkpoint of a family's rows, and a turn that rises with each claim on any of them.
func (l ledger) merge(ctx context.Context, family []ledger) (whole change.Checkpoint, turn uint64, err error) {
	stored := make([]change.Checkpoint, len(family))
	for i, member := range family {
		var held claim
		if held, stored[i], err = member.read(ctx); err != nil {
			return nil, 0, err
		}
		turn += uint64(held.epoch)
	}
	whole, err = l.settings.Share.Positions.Merge(stored)
	return whole, turn, err
}

// resume follows a claim that returned a checkpoint, and returns the one to start from.
func (l ledger) resume(ctx context.Context, own change.Checkpoint) (change.Checkpoint, error) {
	family, err := l.fenceOthers(ctx, nil)
	if family == nil {
		return own, err
	}
	whole, turn, err := l.merge(ctx, family)
	if err != nil {
		return nil, err
	}
	return l.settings.Share.Positions.Resume(whole, turn)
}

// readWhole is read, with the checkpoint of all the pipeline's shares.
func (l ledger) readWhole(ctx context.Context) (claim, change.Checkpoint, error) {
	held, stored, err := l.read(ctx)
	if err != nil {
		return claim{}, nil, err
	}
	family, err := l.family(ctx)
	if family != nil {
		stored, _, err = l.merge(ctx, family)
	}
	return held, stored, err
}

// replaceWhole follows a claim on the row of the whole, and makes a checkpoint the pipeline's only one.
func (l ledger) replaceWhole(ctx context.Context, held claim, checkpoint change.Checkpoint) error {
	if err := l.conn.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	_, err := l.fenceOthers(ctx, func(other ledger, taken claim) error { return other.store(ctx, taken, nil) })
	if err != nil {
		return err
	}
	if err := l.store(ctx, held, checkpoint); err != nil {
		return err
	}
	return l.conn.Exec(ctx, "COMMIT")
}
