package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/source"
)

// The reasons for which a slot is not dropped. Test for them with errors.Is.
var (
	ErrNoSuchSlot = errors.New("there is no such slot")
	ErrInUse      = errors.New("the slot is not dropped")
)

// Drop drops a slot that nobody reads and that is none of the readers', under the login of one on that server. It goes by a
// fresh look, and not by a sample.
func Drop(ctx context.Context, readers []Reader, address, name string) error {
	neighbours := byServer(readers)[serverKey{KindSlot, address}]
	if neighbours == nil {
		return fmt.Errorf("%w: no connector reads a PostgreSQL at %.200q; see `rowtide slots`", ErrNoSuchSlot, address)
	}
	found, login, err := look(ctx, neighbours, nil)
	if err != nil {
		return fmt.Errorf("nothing was dropped, because %s cannot be asked: %w", address, err)
	}
	for _, reader := range readers {
		if reader.Kind != KindSlot || reader.Slot != name {
			continue
		}
		if err := reader.disown(ctx, address, found.Instance); err != nil {
			return err
		}
	}
	index := slices.IndexFunc(found.Holds, named(name))
	dropper, hasSlots := login.Log.(source.SlotDropper)
	if index < 0 || !hasSlots {
		return fmt.Errorf("%w as %.200q on %s; see `rowtide slots`", ErrNoSuchSlot, name, address)
	}
	if slot := (finding{Hold: found.Holds[index]}).judge(nil, time.Now()); slot.Loss == "" {
		return Refusal(slot)
	}
	return login.call(ctx, func(ctx context.Context) error { return dropper.DropSlot(ctx, name) })
}

// disown fails unless the reader's slot is on another server. Another address does not show that.
func (r Reader) disown(ctx context.Context, address, instance string) error {
	if r.Server != address {
		theirs, _, err := look(ctx, []Reader{r}, nil)
		if err != nil {
			return fmt.Errorf("%w: %s may be that of connector %s, whose server cannot be asked (%w); mend or delete that connector first",
				ErrInUse, r.Slot, r.Connector, err)
		}
		if theirs.Instance != instance {
			return nil
		}
	}
	return Refusal(Slot{Name: r.Slot, Connector: r.Connector})
}

// Refusal says why a slot that has no Loss is not dropped.
func Refusal(slot Slot) error {
	switch {
	case slot.Connector != "":
		return fmt.Errorf("%w: %s belongs to connector %s. To give up both, run: rowtide connectors delete %[3]s --purge; "+
			"to keep the connector and start afresh, run: rowtide resync %[3]s", ErrInUse, slot.Name, slot.Connector)
	case slot.Active:
		return fmt.Errorf("%w: %s is being read; stop its reader first. To find that, run: SELECT * FROM pg_stat_activity "+
			"WHERE pid = (SELECT active_pid FROM pg_replication_slots WHERE slot_name = '%[2]s');", ErrInUse, slot.Name)
	default:
		return fmt.Errorf("%w: %s is this standby's copy of a slot on its primary; drop it there", ErrInUse, slot.Name)
	}
}
