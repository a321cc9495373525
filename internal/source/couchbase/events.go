package couchbase

import (
	"context"
	"encoding/json"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/klauspost/compress/snappy"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/handler"
	"github.com/rowtide/rowtide/internal/source"
)

func (s *session) handle(ctx context.Context, next *event) error {
	st := next.stream
	switch {
	case next.kind == streamEnded:
		s.reopen(ctx, st)
	case st.abandoned:
	case next.kind == streamOpened:
		s.adopt(st)
	case next.kind == snapshotBegan:
		s.beginSnapshot(st, next.bound, next.Seqno)
	case next.kind == surveyed:
		source.Pulse(ctx) // A survey queues behind any event that waits to be persisted.
		return s.heedSurvey(ctx, next)
	default:
		return s.step(ctx, next)
	}
	return nil
}

func (s *session) adopt(st *stream) {
	at := st.held
	at.uuid, st.seqno = st.uuid, st.from.seqno
	s.moved = s.moved || at != s.marks[st.vbucket]
	s.marks[st.vbucket], st.pristine = at, st.pristine && st.seqno == 0
	st.want(s.goals[st.vbucket]) // One round of polling then clears the backlog of every vBucket.
	s.streams[st.vbucket].Store(st)
}

func (s *session) reopen(ctx context.Context, ended *stream) {
	ended.abandoned = true
	resume, pristine := s.resumptionOf(ended.vbucket), ended.pristine && ended.seqno == 0
	s.workers.Go(func() error {
		if err := source.Sleep(ctx, retryDelay); err != nil {
			return err
		}
		return s.open(ctx, ended.vbucket, resume, pristine)
	})
}

func (s *session) beginSnapshot(st *stream, start, end uint64) {
	st.snapshotStart, st.snapshotEnd = min(start, st.seqno), end
	if st.snapshots++; st.snapshots == 1 && st.from.seqno < st.from.snapshotEnd {
		st.snapshotStart = st.from.snapshotStart // It completes one that was cut short.
	}
	// The snapshot may hold a later version in place of one that was written before the goal.
	if goal := &s.goals[st.vbucket]; *goal > 0 {
		*goal = max(*goal, end)
	}
}

func (s *session) heedSurvey(ctx context.Context, next *event) error {
	st, high := next.stream, next.Seqno
	if high < st.snapshotEnd {
		return nil // It is out of date.
	}
	if high < s.goals[st.vbucket] { // A failover has put the goal out of reach.
		s.goals[st.vbucket] = max(high, 1)
		if st.seqno >= high {
			return s.reachGoal(ctx, st.vbucket)
		}
	}
	// A survey that knows of fewer collections than the streams do has not asked about them all.
	if next.bound > st.seqno || high <= st.seqno || next.manifest < s.manifest {
		return nil
	}
	st.snapshotStart, st.snapshotEnd, next.kind = high, high, advanced
	return s.step(ctx, next)
}

// step handles an event that has a place in its vBucket.
func (s *session) step(ctx context.Context, next *event) error {
	st := next.stream
	safe, err := s.isSafe(ctx, st, next.Seqno)
	if !safe {
		st.abandoned = true
		return err
	}
	at := &s.marks[st.vbucket]
	// A survey may have taken the mark past a collection's creation, so that does not tell what is new.
	if next.kind != mutated && next.kind != removed {
		err = s.followManifest(next)
	} else if next.Seqno > st.held.seqno || s.formerFilter != "" && s.copies[next.collection] {
		err = s.deliver(next)
	}
	if err != nil {
		return err
	}
	st.seqno = max(st.seqno, next.Seqno)
	if next.Seqno > at.seqno {
		at.advance(next.Seqno, st.snapshotStart, st.snapshotEnd)
		s.moved = true
	}
	if goal := s.goals[st.vbucket]; goal > 0 && st.seqno >= goal {
		return s.reachGoal(ctx, st.vbucket)
	}
	if s.batch.Full() {
		return s.send(ctx, false)
	}
	return nil
}

func (s *session) reachGoal(ctx context.Context, vbucket uint16) error {
	s.goals[vbucket] = 0
	if s.behind--; s.behind > 0 {
		if s.batch.Full() {
			return s.send(ctx, false)
		}
		return nil
	}
	s.catchUp()
	return s.send(ctx, true)
}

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

// followManifest acts on the first word of a change to the collections. Every vBucket repeats it, in its own time.
func (s *session) followManifest(next *event) error {
	if next.manifest > s.manifest {
		s.manifest, s.opening = next.manifest, nil
	}
	switch next.kind {
	case scopeCreated:
		s.scopes[next.scope] = string(next.Key)
	case collectionCreated:
		return s.create(next.collection, s.scopes[next.scope], string(next.Key))
	case collectionDropped:
		return s.drop(next.collection)
	default:
	}
	return nil
}

func (s *session) create(id uint32, scope, name string) error {
	if s.tables[id] != nil || s.gone[id] || scope == "" || !s.selection.takes(scope, name) {
		return nil
	}
	for other, table := range s.tables {
		if table.Schema != scope || table.Name != name {
			continue
		}
		if other > id { // Ids only rise, so this one has been replaced since.
			return nil
		}
		if err := s.drop(other); err != nil {
			return err
		}
	}
	s.tables[id], s.opening = handler.NewTable(s.Bucket, scope, name), nil
	return nil
}

func (s *session) drop(id uint32) error {
	table := s.tables[id]
	if s.gone[id] = true; table == nil {
		return nil
	}
	if s.sharesTopic(table, s.tables) {
		return errSelectionChanged // The next session starts over.
	}
	s.announce(change.Truncate, table)
	delete(s.tables, id)
	s.opening = nil
	return nil
}
