package sql

import (
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

// These topics have the changes of notes, and only one half of each change of key.
var deletes, creates = asTopic(notes), asTopic(notes)

func (d *database) openPartitioned() *feed {
	settings := d.connector(nil)
	whole := settings.Planner
	settings.Direct, settings.Planner = false, func(variant plan.Variant) ([]plan.Shape, error) {
		shapes, err := whole(variant)
		switch {
		case err != nil || !variant.KeyChanged:
			return shapes, err
		case variant.Table == deletes:
			return shapes[:1], nil
		default:
			return shapes[len(shapes)-1:], nil
		}
	}
	return d.open(settings)
}

func rekey(half *change.Table) event { return put(half, 2, "moved", unchanged).from(1) }

func TestDeleteCorrectsTheValueThatAnEarlyCreateGuessed(t *testing.T) {
	eachDialect(t, func(d *database) {
		f := d.openPartitioned()
		f.commit(create(deletes, 1, "first", "old"))
		f.commit(rekey(creates))
		f.commit(put(creates, 2, "renamed", unchanged), put(deletes, 1, "first", "new"))
		f.commit(rekey(deletes))
		d.expect("SELECT * FROM notes", "2|renamed|new")
	})
}

func TestValueThatIsWrittenInEarnestIsNotTakenForAWrongGuess(t *testing.T) {
	eachDialect(t, func(d *database) {
		f := d.openPartitioned()
		f.commit(create(deletes, 1, "first", "old"))
		f.commit(rekey(creates))
		f.commit(put(creates, 2, "undone", "old"), put(deletes, 1, "first", "new"))
		d.expectError(f.try(rekey(deletes)), fault.Operator, "body", "REPLICA IDENTITY FULL")
	})
}
