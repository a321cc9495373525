package debezium

import (
	"log/slog"
	"slices"

	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
)

// deletion says what a delete event becomes.
type deletion uint8

const (
	dropped     deletion = iota
	nullRow              // A null that has the row's schema.
	tombstone            // No value at all.
	markedAsRow          // The old row. Every row then has the field __deleted.
)

// deleteMode says what becomes of a delete event, and of the tombstone after it.
type deleteMode struct {
	deletion       deletion
	keepsTombstone bool
}

// extraction is what the transforms that unwrap rows and documents have in common.
type extraction struct {
	transform.Use
	deleteMode
	fields, headers metadata
	// keepsTruncates passes a truncate on as the event that it is, since no row can stand for it.
	keepsTruncates bool
}

func (u *extraction) tombstone(shape plan.Shape) []plan.Shape {
	if !u.keepsTombstone {
		return nil
	}
	shape.Headers = slices.Concat(shape.Headers, u.headers.ofTombstone(shape.Follows))
	shape.Follows = plan.Node{}
	return []plan.Shape{shape}
}

func (u *extraction) truncate(shape plan.Shape) []plan.Shape {
	if u.keepsTruncates {
		return []plan.Shape{shape}
	}
	slog.Warn("a truncate has no row to unwrap, so it is left out, and a replica keeps its rows",
		"by", u.Label, "table", shape.Variant.Table)
	return nil
}
