//go:build integration

package clickhouse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
)

func TestHistoryHasEveryChangeWithItsTimeAndVersion(t *testing.T) {
	f := newFixture(t, config.Values{"history.enabled": "true"})
	s := f.start()
	s.commit(copied(1, "a", "long"), insert(2, "b", "short"))
	s.commit(update(1, "c", unchanged), rekey(1, 3, 4), remove(2), event{op: change.Truncate}, insert(4, "d", "e"))
	f.holds("4|d|e")
	f.gives("SELECT _cdc_version - bitShiftLeft(toUInt64(1), 40), toUnixTimestamp64Micro(_cdc_ts), _cdc_op, _cdc_deleted, id, "+
		"title, ifNull(body, '') FROM notes_history",
		"1|1|SNAPSHOT|0|1|a|long", "2|2|INSERT|0|2|b|short", "3|3|UPDATE|0|1|c|long", "4|4|INSERT|0|3|c|long",
		"5|4|DELETE|1|1||", "6|5|DELETE|1|2||", "7|6|DELETE|1|3||", "8|7|INSERT|0|4|d|e")
}

func TestReplayedUpdateOfARowThatIsDeletedLaterDoesNotStop(t *testing.T) {
	f := newFixture(t, nil)
	s := f.start()
	s.commit(insert(1, "a", "long"))
	f.must(s.store(update(1, "b", unchanged), remove(1)))
	f.merge()
	f.start().commit(update(1, "b", unchanged))
	f.start().commit(remove(1))
	f.holds()
}

func TestReplayedKeyChangeKeepsItsValuesWhenTheOldKeyIsReused(t *testing.T) {
	f := newFixture(t, nil)
	s := f.start()
	s.commit(insert(1, "moved", "along"))
	changes := []event{rekey(1, 3, 9), rekey(3, 2, 10), insert(1, "other", "row")}
	f.must(s.store(changes...))
	f.merge()
	f.start().commit(changes...)
	f.holds("1|other|row", "2|moved|along")
}

func TestHalvesOfAKeyChangeMayComeInEitherOrder(t *testing.T) {
	deletion, creation := rekey(1, 2, 10).only(change.Delete), rekey(1, 2, 10).only(change.Create)
	creation.title = "renamed"
	late, reuse := update(1, unchanged, "new"), insert(1, "other", "row")
	for name, changes := range map[string][]event{
		"delete first": {late, deletion, reuse, creation},
		"create first": {late, creation, deletion, reuse},
		"create early": {creation, late, deletion, reuse},
	} {
		for _, size := range []int{1, len(changes)} {
			t.Run(fmt.Sprint(name, " by ", size), func(t *testing.T) {
				f := newFixture(t, nil)
				f.start().commit(insert(1, "moved", "old"))
				for range 2 {
					s := f.start()
					for some := range slices.Chunk(changes, size) {
						f.must(s.store(some...))
					}
					f.holds("1|other|row", "2|renamed|new")
				}
			})
		}
	}
}

func TestWrongGuessAtAMovedValueStopsUnlessItsRowIsGone(t *testing.T) {
	deletion, creation, late := rekey(1, 2, 10).only(change.Delete), rekey(1, 2, 10).only(change.Create), update(1, unchanged, "new")

	f := newFixture(t, nil)
	s := f.start()
	s.commit(insert(1, "moved", "old"), creation, remove(2))
	s.commit(late, deletion)
	f.holds()

	f = newFixture(t, nil)
	s = f.start()
	s.commit(insert(1, "moved", "old"), creation, rekey(2, 3, 11).only(change.Delete), rekey(2, 3, 11).only(change.Create))
	f.fails(s.try(late, deletion), fault.Operator, "notes", "column body", "REPLICA IDENTITY")
}

func TestValueThatIsWrittenInEarnestIsNotTakenForAWrongGuess(t *testing.T) {
	f := newFixture(t, nil)
	s := f.start()
	s.commit(insert(1, "moved", "old"), rekey(1, 2, 10).only(change.Create))
	s.commit(update(2, "undone", "old"))
	f.fails(s.try(update(1, unchanged, "new"), rekey(1, 2, 10).only(change.Delete)), fault.Operator, "column body", "REPLICA IDENTITY")
	f.holds("1|moved|old", "2|undone|old")
}

func TestRowsBeyondTheMemoryBoundShareOnePart(t *testing.T) {
	f := newFixture(t, nil)
	s := f.start()
	for id := range 12 {
		f.must(s.write(insert(id, "a", strings.Repeat("x", flushSize/4))))
	}
	s.commit(insert(12, "last", "x"))
	f.gives("SELECT count(), sum(id), sum(length(body)), uniqExact(_part), any(splitByChar('_', _part)[-1]) FROM notes",
		fmt.Sprintf("13|78|%d|1|0", 3*flushSize+1))
}

func TestValueThatCannotBeFoundStopsWithTheRemedy(t *testing.T) {
	f := newFixture(t, nil)
	f.fails(f.start().try(update(7, "a", unchanged)), fault.Operator, "notes", "key (7)", "column body", "REPLICA IDENTITY")
	f.holds()
}

func TestAwaitedUpdateOfAMissingRowIsPassedOver(t *testing.T) {
	f := newFixture(t, nil)
	s := f.start()
	s.commit(insert(1, "a", "kept"), insert(2, "b", "moved"))
	s.commit(update(1, "c", unchanged).ahead(), rekey(2, 3, 10).ahead(), update(4, "d", unchanged).ahead(), rekey(5, 6, 11).ahead(),
		rekey(7, 8, 12).only(change.Create).ahead(), rekey(7, 8, 12).only(change.Delete).ahead())
	f.holds("1|c|kept", "3|b|moved")
	s.commit(copied(4, "d", "whole"), copied(6, "e", "whole"))
	f.holds("1|c|kept", "3|b|moved", "4|d|whole", "6|e|whole")
}

func TestCopyMayCommitInPartsOrHaveNoRows(t *testing.T) {
	f := newFixture(t, nil)
	s := f.start()
	s.commit(event{op: change.Copy}, copied(1, "a", "b"))
	s.commit(copied(2, "c", "d"))
	f.holds("1|a|b", "2|c|d")
	s.commit(event{op: change.Copy})
	f.holds()

	if s = f.start(); s.sink.NeedsWholeCopies() {
		t.Error("a sink that has its position asks for whole copies")
	}
	f.must(s.sink.SetCheckpoint(t.Context(), nil))
	if !f.start().sink.NeedsWholeCopies() {
		t.Error("a sink whose position was reset takes a copy in parts")
	}
}

func TestUnchangedValuesLargerThanTheMemoryBoundAreFilled(t *testing.T) {
	f := newFixture(t, nil)
	s := f.start()
	const rows = 40
	var updates []event
	for id := range rows {
		f.must(s.write(insert(id, "a", fmt.Sprint(id, strings.Repeat("x", fillSize/16)))))
		updates = append(updates, update(id, "b", unchanged), update(0, "b", unchanged))
	}
	s.commit()
	s.commit(updates...)
	f.gives(fmt.Sprintf("SELECT count() FROM notes FINAL WHERE title = 'b' AND body = toString(id) || repeat('x', %d)", fillSize/16),
		fmt.Sprint(rows))
}

func TestValueOutOfRangeStopsOrIsCounted(t *testing.T) {
	const narrow = "column.type.public.notes.body"
	f := newFixture(t, config.Values{narrow: "Nullable(FixedString(2))"})
	f.fails(f.start().try(insert(7, "a", "long")), fault.BadRecord, "public.notes", "id=7", "column body", policyProperty)

	f = newFixture(t, config.Values{narrow: "Nullable(FixedString(2))", policyProperty: "null"})
	s := f.start()
	s.commit(insert(7, "a", "long"), insert(8, "b", "ok"), insert(9, "c", "longer"))
	f.holds("7|a|ᴺᵁᴸᴸ", "8|b|ok", "9|c|ᴺᵁᴸᴸ")
	if warnings := s.sink.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "column body of table public.notes: 2") {
		t.Fatalf("got warnings %q", warnings)
	}
}

func TestDeadLetterLeavesNoPartOfItsRow(t *testing.T) {
	f := newFixture(t, config.Values{"column.type.public.notes.body": "Nullable(FixedString(2))"})
	var dead []int64
	f.settings.DeadLetters = func(_ context.Context, record change.Record, _ error) error {
		dead = append(dead, record.Offset)
		return nil
	}
	bad := event{op: change.Update, from: 5, id: 6, title: "bad", body: "long", half: change.Create}
	f.start().commit(insert(1, "a", "ok"), bad, insert(2, "b", "ok"))
	f.holds("1|a|ok", "2|b|ok")
	if !slices.Equal(dead, []int64{2}) {
		t.Fatalf("got dead letters at %v", dead)
	}
}
