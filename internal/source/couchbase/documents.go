package couchbase

import (
	"encoding/json"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/klauspost/compress/snappy"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

func (s *session) deliver(next *event) error {
	st, table := next.stream, s.tables[next.collection]
	if table == nil || !s.selection.takesKey(next.Key) {
		return nil
	}
	copying := st.pristine && st.snapshots == 1 && s.copies[next.collection]
	op := change.Update
	switch {
	case next.kind == removed && copying && s.Mirror:
		return nil // The copy replaces all that was there.
	case next.kind == removed:
		op = change.Delete
	case copying:
		op = change.Read
		s.copied++
		s.sample(next.collection, len(next.Content))
	case next.Revision == 1:
		op = change.Create
	}
	return s.carry(next, table, op)
}

// carry adds a document to the batch, unless the handler skips it.
func (s *session) carry(next *event, table *change.Table, op change.Op) error {
	next.VBucket, next.UUID, next.Key = next.stream.vbucket, next.stream.uuid, legible(next.Key)
	if op != change.Delete && !s.Records.NoValue {
		if err := s.readContent(next); err != nil {
			return fault.Transient.Errorf("document %q of collection %s arrived damaged: %w", next.Key, table, err)
		}
		if !next.IsJSON && s.Records.Handler.NeedsJSON() {
			s.noteSkipped(table, next.Key)
			return nil
		}
	}
	next.Append(s.batch, table, op)
	return nil
}

func (s *session) readContent(next *event) (err error) {
	if next.datatype&uint8(memd.DatatypeFlagCompressed) != 0 {
		if s.expanded, err = snappy.Decode(s.expanded[:cap(s.expanded)], next.Content); err != nil {
			return err
		}
		next.Content = s.expanded
	}
	if s.Records.Handler.EmbedsJSON() {
		next.IsJSON = next.datatype&uint8(memd.DatatypeFlagJSON) != 0 || json.Valid(next.Content) && utf8.Valid(next.Content)
	}
	return nil
}

// noteSkipped warns of the first document, and again whenever the count doubles.
func (s *session) noteSkipped(table *change.Table, key []byte) {
	if s.skipped++; bits.OnesCount64(uint64(s.skipped)) == 1 {
		s.notices.NoteEvent(fmt.Sprintf("document %q of collection %s is not JSON, so the handler skips it (%d so far); "+
			"DefaultSchemaSourceHandler carries such documents as bytes", key, table, s.skipped))
	}
}

// legible spells the bytes of a key that are not UTF-8 as \xff, so that different keys stay different.
func legible(key []byte) []byte {
	if utf8.Valid(key) {
		return key
	}
	var text []byte
	for len(key) > 0 {
		character, width := utf8.DecodeRune(key)
		if character == utf8.RuneError && width == 1 {
			text = fmt.Appendf(text, `\x%02x`, key[0])
		} else {
			text = append(text, key[:width]...)
		}
		key = key[width:]
	}
	return text
}
