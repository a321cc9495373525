package migrate

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/rowtide/rowtide/internal/connect/client"
)

// mostStops bounds how often the old side is stopped in search of a point that both sides can start from.
const mostStops = 8

func (t *trip) run(ctx context.Context) (Verdict, error) {
	switch t.stage {
	case arrived:
		return t.confirm(ctx)
	case recalled:
		return t.recall(ctx)
	case unmoved:
		err := t.plan(ctx)
		if err != nil && t.old.state == t.found { // Otherwise an earlier run has stopped it.
			return Refused, err
		}
		if err != nil {
			t.Target = unmasked(t.next.config, t.Source)
		} else {
			err = t.handOver(ctx)
		}
		if err != nil {
			return t.undo(ctx, err)
		}
	}
	if err := t.start(ctx); err != nil {
		return t.undo(ctx, err)
	}
	return t.finish(ctx, Moved)
}

// handOver leaves both sides stopped, with the position on the new one.
func (t *trip) handOver(ctx context.Context) error {
	if err := t.install(ctx, mark{found: t.found}); err != nil {
		return err
	}
	if class, provisions := t.class.(provisioner); provisions {
		if err := class.provision(ctx, t.Move); err != nil {
			return err
		}
	}
	var err error
	if t.left, t.first, err = t.halt(ctx); err != nil {
		return err
	}
	if err := t.To.setOffsets(ctx, t.Name, t.first); err != nil {
		return err
	}
	left, err := t.From.Offsets(ctx, t.Name) // Where the two share their offsets, these have just changed.
	if err != nil {
		return err
	}
	return t.install(ctx, mark{found: t.found, offsets: digest(left), config: configDigest(t.Target)})
}

// install gives the new side its config, and leaves it stopped.
func (t *trip) install(ctx context.Context, progress mark) error {
	store := t.To.configure
	if t.next.config == nil && !t.created {
		store, t.created = t.To.create, true
	}
	if err := store(ctx, t.Name, progress.on(t.Target)); err != nil {
		return err
	}
	_, err := t.To.awaitStatus(ctx, t.Name, "the new connector to be stopped", func(now status) bool {
		return now.state() == stopped && len(now.Tasks) == 0
	})
	return err
}

// halt stops the old side, and returns the offsets that it must resume from and those that the new side must start from.
func (t *trip) halt(ctx context.Context) (left, first []Offset, err error) {
	for stops := 1; ; stops++ {
		if err := t.From.drain(ctx, t.Name); err != nil {
			return nil, nil, err
		}
		if err := t.From.stop(ctx, t.Name); err != nil {
			return nil, nil, err
		}
		if left, err = t.From.lastOffsets(ctx, t.Name); err != nil {
			return nil, nil, err
		}
		if err := requireCopied(left); err != nil {
			return nil, nil, err
		}
		var stepped bool
		left, stepped = t.mendCut(ctx, left)
		first, err = t.class.position(ctx, t.Move, left)
		if !errors.Is(err, errUnsettled) || t.halted || stops == mostStops {
			return left, first, err
		}
		if stepped {
			if err := t.From.setOffsets(ctx, t.Name, left); err != nil {
				return left, nil, err
			}
		}
		if err := t.From.enter(ctx, t.Name, running); err != nil {
			return nil, nil, err
		}
		if err := t.From.prove(ctx, t.Name); err != nil {
			return nil, nil, err
		}
	}
}

func (t *trip) start(ctx context.Context) error {
	t.started = true
	if err := t.To.enter(ctx, t.Name, t.wanted); err != nil || t.wanted == paused || t.wanted == stopped {
		return err
	}
	return t.To.prove(ctx, t.Name)
}

// confirm sees to a new side that an earlier run started.
func (t *trip) confirm(ctx context.Context) (Verdict, error) {
	if t.next.state == paused {
		return t.finish(ctx, There)
	}
	err := t.To.prove(ctx, t.Name)
	if err == nil {
		return t.finish(ctx, There)
	}
	return t.undo(ctx, err)
}

// recall resumes a side that a move in the other direction had stopped, and got no further.
func (t *trip) recall(ctx context.Context) (Verdict, error) {
	if err := t.start(ctx); err != nil {
		return Stranded, err
	}
	return Moved, t.reversed().release(ctx, false)
}

func (t *trip) finish(ctx context.Context, verdict Verdict) (Verdict, error) {
	if err := t.release(ctx, true); err != nil {
		return verdict, fmt.Errorf("tidying up failed; run the same command again: %w", err)
	}
	return verdict, nil
}

func (m *Move) release(ctx context.Context, moved bool) error {
	if class, provisions := m.class.(provisioner); provisions {
		return class.release(ctx, m, moved)
	}
	return nil
}

// undo puts the old side back in the state in which it was found.
func (t *trip) undo(ctx context.Context, cause error) (Verdict, error) {
	if ctx.Err() != nil {
		return Stranded, cause
	}
	// The old side's config may no longer be what anybody wants to run.
	if t.stage != unmoved && t.next.mark.config != configDigest(t.next.config) {
		return There, fmt.Errorf("%w\nits config has changed since it moved; to take it back, migrate in the other direction", cause)
	}
	if err := t.takeBack(ctx); err != nil {
		return Stranded, undoing(cause, err)
	}
	if err := t.From.enter(ctx, t.Name, t.found); err != nil {
		return Stranded, undoing(cause, err)
	}
	err := t.release(ctx, false)
	if err == nil && t.created {
		if err = t.To.send(ctx, http.MethodDelete, client.ConnectorPath(t.Name, ""), nil); client.RefusedWith(err, http.StatusNotFound) {
			err = nil
		}
	}
	if err != nil {
		cause = fmt.Errorf("%w\ntidying up failed too: %w", cause, err)
	}
	return Undone, cause
}

// takeBack stops the new side, which may have delivered something before it failed, and gives the old side its position.
func (t *trip) takeBack(ctx context.Context) error {
	if !t.started && t.stage == unmoved {
		return t.restore(ctx)
	}
	if err := t.To.stop(ctx, t.Name); err != nil {
		return err
	}
	reached, err := t.To.lastOffsets(ctx, t.Name)
	if err != nil {
		return err
	}
	if t.stage == unmoved && sameOffsets(reached, t.first) {
		return t.restore(ctx)
	}
	if left, err := t.From.Offsets(ctx, t.Name); err != nil || !t.To.Rowtide && sameOffsets(reached, left) {
		return err
	}
	back := t.reversed()
	first, err := t.class.position(ctx, back, reached)
	if t.Notes = append(t.Notes, back.Notes...); err != nil {
		return err
	}
	return t.From.setOffsets(ctx, t.Name, first)
}

// restore gives the old side the offsets that it left, which may have been stepped back, or overwritten if the new side
// shares them.
func (t *trip) restore(ctx context.Context) error {
	if t.left == nil {
		return nil
	}
	current, err := t.From.Offsets(ctx, t.Name)
	if err != nil || digest(current) == digest(t.left) || t.repeated {
		return err
	}
	return t.From.setOffsets(ctx, t.Name, t.left)
}
