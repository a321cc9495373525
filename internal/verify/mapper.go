package verify

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/document"
)

// mapper takes changes the way that a sink's writer does, up to the cells that it would store. It holds the run's
// mutex meanwhile.
type mapper struct {
	run    *run
	ctx    context.Context
	runner *plan.Runner
	stage  *document.Stage
	bind   func(*binding) plan.Step
	// batch and change are at hand. The stage may hand a step its own copy of the change.
	batch  *change.Batch
	change *change.Change
	// layouts has the columns that each collection had when it was first seen.
	layouts map[string]string
	// take is given each whole row.
	take func(*binding) error
}

// binding makes cells of one write's records.
type binding struct {
	*layout
	target *target
	// from is the source's table, and refusal says why the target holds nothing to compare with it.
	from    *change.Table
	refusal error
	// cells is the row at hand. One that is not known, or does not fit, is neither Present nor Null.
	cells sink.Cells
	text  []byte
}

func (r *run) newMapper(ctx context.Context, bind func(*binding) plan.Step) *mapper {
	m := &mapper{run: r, ctx: ctx, bind: bind, layouts: map[string]string{}}
	rows, documents := r.catalog.Mapping()
	m.stage = document.NewStage(documents, rows, m, slog.New(slog.DiscardHandler), &document.Patience{})
	m.runner = plan.NewRunner(r.Planner, m.compileShape)
	return m
}

// Send implements source.Output.
func (m *mapper) Send(_ context.Context, batch *change.Batch) error {
	defer batch.Recycle()
	return m.mapBatch(batch)
}

func (m *mapper) mapBatch(batch *change.Batch) error {
	m.run.mutex.Lock()
	defer m.run.mutex.Unlock()
	m.batch = batch
	return m.runner.Run(batch)
}

// announce maps a notice that a table is copied, which leads to its targets unless they depend on the rows.
func (m *mapper) announce(table *change.Table) error {
	return m.mapBatch(&change.Batch{Changes: []change.Change{{Table: table, Op: change.Copy}}})
}

func (m *mapper) compileShape(shape plan.Shape) (plan.Step, error) {
	step, err := m.stage.Compile(shape)
	return func(env *plan.Env) error {
		m.change = env.Change
		if err := step(env); err != nil || !m.stage.Holds() {
			return err
		}
		return m.stage.Release()
	}, err
}

// Compile implements document.Destination. The table is found with the first record, which says where it comes from.
func (m *mapper) Compile(write row.Write) (plan.Step, error) {
	var step plan.Step
	return func(env *plan.Env) (err error) {
		if step == nil {
			if step, err = m.find(&write); err != nil {
				return err
			}
		}
		return step(env)
	}, nil
}

func (m *mapper) find(write *row.Write) (plan.Step, error) {
	b := &binding{layout: &layout{write: write}, from: m.change.Table}
	table, err := m.run.catalog.Find(m.ctx, write)
	if fault.ClassOf(err) == fault.BadRecord {
		b.target, b.refusal = m.run.targetNamed(write.Source), err
		return m.bind(b), nil
	}
	if err != nil {
		return nil, err
	}
	b.target, b.columns = m.run.targetNamed(table.Name()), table.Columns()
	b.cells = make(sink.Cells, len(b.columns))
	passing := passingFields(m.run.Planner, b.from)
	for i, column := range b.columns {
		if column.Presence == sink.Stored && (write.Document != nil || !slices.Contains(passing, write.Table.Columns[i].Name)) {
			b.compared = append(b.compared, i)
		}
	}
	return m.bind(b), nil
}

// Inspect implements document.Destination.
func (m *mapper) Inspect(write *row.Write) (document.Target, error) {
	found, err := m.run.catalog.Inspect(m.ctx, write)
	m.layouts[found.Name] = cmp.Or(m.layouts[found.Name], found.Layout)
	found.Fixed = true
	return found, err
}

// Tolerate, Peek and Save complete a document.Destination that only follows the columns that a writer chose.
func (*mapper) Tolerate(step plan.Step, err error) (plan.Step, error) { return step, err }
func (*mapper) Peek(_, _ string) ([]string, error)                    { return nil, nil }
func (*mapper) Save(_, _ string) error                                { return nil }

// fill evaluates a row. Where a value is not known, it takes the one in others, if any.
func (b *binding) fill(env *plan.Env, values, others []plan.Eval) error {
	b.text = b.text[:0]
	for i := range b.columns {
		column := &b.columns[i]
		if column.Presence != sink.Stored {
			continue
		}
		value := values[i](env)
		if !value.Known() && others != nil {
			value = others[i](env)
		}
		if err := env.Err(); err != nil {
			return err
		}
		if !value.Known() {
			b.cells[i] = value
			continue
		}
		switch grown, present, err := column.Spell(b.text, value); {
		case err != nil && b.write.Document != nil && !slices.Contains(b.write.Table.Key, i):
			return document.UnfitError{Column: b.write.Table.Columns[i].Name, Err: err}
		case err != nil:
			b.cells[i] = change.Value{State: change.Absent}
		case present:
			b.cells[i], b.text = change.Bytes(grown[len(b.text):]), grown
		default:
			b.cells[i] = change.Value{}
		}
	}
	return nil
}

func allKnown(cells sink.Cells) bool {
	return !slices.ContainsFunc(cells, func(cell change.Value) bool { return !cell.Known() })
}

// appendOrigin appends what finds the new or the former row of the change at hand: the number of its table, and its key.
func (m *mapper) appendOrigin(dst []byte, table int, former bool) []byte {
	wanted, other := cmp.Or(m.change.After, m.change.Before), cmp.Or(m.change.Before, m.change.After)
	if former {
		wanted, other = other, wanted
	}
	dst = change.AppendItem(dst, change.Int(int64(table)))
	for _, column := range m.change.Table.RowKey() {
		value := m.batch.Value(wanted, column)
		if !value.Known() {
			value = m.batch.Value(other, column)
		}
		dst = change.AppendItem(dst, value)
	}
	return dst
}

func pass(*plan.Env) error { return nil }
