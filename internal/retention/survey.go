package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// sinksAtOnce bounds the connections that the positions of one server's readers are read over.
const sinksAtOnce = 4

// finding is a hold with its reader, which has no Connector for a slot that belongs to none.
type finding struct {
	source.Hold
	reader   Reader
	instance string
}

// survey looks at the server that some readers share. It leaves out the holds of those that are Elsewhere.
func survey(ctx context.Context, readers []Reader) []finding {
	own := slices.DeleteFunc(slices.Clone(readers), func(reader Reader) bool { return reader.Elsewhere })
	if own[0].Kind == KindSlot {
		return surveySlots(ctx, readers, own)
	}
	stored, unread := positions(ctx, own)
	found, login, err := look(ctx, own, stored)
	if err != nil {
		return unseen(own, err)
	}
	findings := make([]finding, len(own))
	for i, reader := range own {
		hold := found.Holds[i]
		hold.Active = reader.Running
		switch {
		case unread[i] != nil:
			hold.Err = unread[i]
		case hold.Err != nil:
			hold.Err = fault.ClassOf(hold.Err).Errorf("%s", login.Redact(hold.Err.Error()))
		case stored[i] == nil:
			hold.Err = errors.New("no position is stored, so there is nothing to measure from")
		}
		findings[i] = finding{Hold: hold, reader: reader}
	}
	return findings
}

func surveySlots(ctx context.Context, readers, own []Reader) (findings []finding) {
	found, _, err := look(ctx, own, nil)
	if err != nil {
		return unseen(own, err)
	}
	lacks := func(reader Reader) bool {
		return reader.Slot != "" && !slices.ContainsFunc(found.Holds, named(reader.Slot))
	}
	lacking := slices.DeleteFunc(slices.Clone(own), func(reader Reader) bool { return !lacks(reader) })
	stored, unread := positions(ctx, lacking)
	// A connector that is starting may have made its slot and stored a position since the first look.
	if slices.ContainsFunc(stored, func(position change.Checkpoint) bool { return position != nil }) {
		if found, _, err = look(ctx, own, nil); err != nil {
			return unseen(own, err)
		}
	}
	for i, reader := range lacking {
		if !lacks(reader) {
			continue
		}
		hold := source.Hold{Name: reader.Slot, Err: unread[i]}
		switch {
		case stored[i] != nil:
			hold.Err = fault.HistoryLost.Errorf("the slot is missing, although a position is stored")
		case hold.Err == nil && reader.Foreground:
			continue
		case hold.Err == nil:
			hold.Err = errNoSlot
		}
		findings = append(findings, finding{hold, reader, found.Instance})
	}
	for _, hold := range found.Holds {
		reader := Reader{Kind: KindSlot, Server: own[0].Server, Foreground: own[0].Foreground}
		if i := slices.IndexFunc(readers, func(reader Reader) bool { return reader.Slot == hold.Name }); i >= 0 {
			reader = readers[i]
		}
		if !reader.Elsewhere {
			findings = append(findings, finding{hold, reader, found.Instance})
		}
	}
	return findings
}

var errNoSlot = errors.New("the slot does not exist, so it holds no log; the connector creates it when it starts")

func named(name string) func(source.Hold) bool {
	return func(hold source.Hold) bool { return hold.Name == name }
}

// positions returns what each reader has stored, or why that could not be read.
func positions(ctx context.Context, readers []Reader) ([]change.Checkpoint, []error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stored, failures := make([]change.Checkpoint, len(readers)), make([]error, len(readers))
	var reads errgroup.Group
	reads.SetLimit(sinksAtOnce)
	for i, reader := range readers {
		reads.Go(func() error {
			err := reader.call(ctx, func(ctx context.Context) (err error) {
				stored[i], err = reader.Stored(ctx)
				return err
			})
			if err != nil {
				stored[i], failures[i] = nil, fault.Operator.Errorf("the stored position cannot be read: %w", err)
			}
			return nil
		})
	}
	_ = reads.Wait() // Each failure is kept apart.
	return stored, failures
}

func unseen(readers []Reader, cause error) (findings []finding) {
	for _, reader := range readers {
		hold := source.Hold{Name: reader.Slot, Err: fmt.Errorf("the server cannot be asked: %w", cause)}
		findings = append(findings, finding{Hold: hold, reader: reader})
	}
	return findings
}
