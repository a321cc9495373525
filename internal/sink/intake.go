package sink

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink/document"
)

// Tables is one session with a sink that holds tables, as its Intake sees it.
type Tables interface {
	document.Store
	// CompileCascade returns the step of a table's change.Cascade changes.
	CompileCascade(parent *change.Table) plan.Step
}

// IntakeSettings says how changes become writes.
type IntakeSettings struct {
	Run
	Rows      *row.Settings
	Documents *document.Settings
	Patience  *document.Patience
}

// Intake is the front of a Writer that holds tables. It takes batches through the planner and the stage for documents.
type Intake struct {
	runner    *plan.Runner
	documents *document.Stage
	failure   *error
}

// NewIntake takes the place where the session keeps an error that is not about the record at hand.
func NewIntake(ctx context.Context, settings IntakeSettings, to Tables, failure *error) *Intake {
	destination := tolerant{to, ctx, settings.DeadLetters, failure}
	documents := document.NewStage(settings.Documents, settings.Rows, destination, settings.Log, settings.Patience)
	compile := func(shape plan.Shape) (plan.Step, error) {
		if shape.Variant.Op == change.Cascade {
			return to.CompileCascade(shape.Variant.Table), nil
		}
		return documents.Compile(shape)
	}
	return &Intake{plan.NewRunner(row.WithCascades(settings.Planner), compile), documents, failure}
}

// tolerant adds the dead letters to a session, which makes it a document.Destination.
type tolerant struct {
	document.Store
	ctx     context.Context
	letters DeadLetters
	failure *error
}

// Tolerate takes the outcome of compiling a step, and returns a step whose bad records go to the dead letters. Once the
// writer has a failure of its own, an error is not about the record at hand.
func (t tolerant) Tolerate(step plan.Step, err error) (plan.Step, error) {
	if t.letters == nil {
		return step, err
	}
	if err != nil {
		step = func(*plan.Env) error { return err }
	}
	return func(env *plan.Env) error {
		err := step(env)
		if err == nil || fault.ClassOf(err) != fault.BadRecord || *t.failure != nil || env.Change.Table.Topic == "" {
			return err
		}
		record := env.Change.Record()
		return t.letters(t.ctx, record, fmt.Errorf("%s: %w", record, err))
	}, nil
}

// Take writes a batch or holds it back, and reports whether every copy that has begun is now complete.
func (i *Intake) Take(batch *change.Batch) (copied bool, err error) {
	copied = !batch.Unfinished && !batch.Joined && !batch.AmidSnapshot()
	if err = i.runner.Run(batch); err == nil && copied {
		err = i.documents.EndTransaction()
	}
	return copied, i.blame(err)
}

// Holds reports whether some change has been taken but not written.
func (i *Intake) Holds() bool { return i.documents.Holds() }

// Release writes all that is held. It precedes each commit.
func (i *Intake) Release() error { return i.blame(i.documents.Release()) }

func (i *Intake) blame(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(*i.failure, err)
}
