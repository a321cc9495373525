package debezium

import (
	"errors"

	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/document"
)

// Audience is what reads unwrapped records, which decides how a delete stays a delete.
type Audience uint8

// The audiences.
const (
	Topics Audience = iota // A delete becomes a tombstone.
	Tables                 // Likewise, and a truncate stays.
	Lines                  // There are no keys, so a delete becomes its row, marked. A truncate stays.
)

// A row would keep the fields that its document has lost, and a column could not follow a change of type.
var errDocumentInTable = errors.New("a database makes columns of a document only from its whole event; remove unwrapCdc")

// Unwrap returns ExtractNewRecordState, or for MongoDB's events ExtractNewDocumentState, with the options that suit an audience.
func Unwrap(label string, audience Audience) transform.Chain {
	u := &unwrap{extraction: extraction{Use: transform.Use{Label: label}, deleteMode: deleteMode{deletion: tombstone}}}
	switch audience {
	case Topics:
	case Tables:
		// A topic's compaction may have left a tombstone without its delete event.
		u.keepsTombstone, u.keepsTruncates, u.needsKey = true, true, true
	case Lines:
		u.deletion, u.keepsTruncates = markedAsRow, true
	}
	rules := document.BSON{MixedArraysAsText: true, FieldName: envelope.AdjustNone.FieldName}
	u.documents = (&unwrapDocument{extraction: u.extraction, rules: rules, marksWithID: true}).Apply
	if audience == Tables {
		u.documents = func(plan.Shape) ([]plan.Shape, error) { return nil, errDocumentInTable }
	}
	return transform.Link(u.Use, u)
}
