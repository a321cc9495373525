package backfill

import (
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
)

func storedLedger() change.Checkpoint {
	owed := &debt{Table: "public.owed", From: change.Cursor{Place: "(3,1)", Physical: true}}
	owed.Keys.add(change.List(change.String("\xff\"")).Bytes(), 5)
	stored := ledger{Debts: []*debt{owed, {Table: "public.asked", Asked: true}}}
	return change.BackfillMember.Add(change.Checkpoint(`{"lsn":1}`), stored.encode())
}

func TestLedgerSurvivesAnOffsetThatWasReformatted(t *testing.T) {
	edited := change.Checkpoint(strings.ReplaceAll(string(storedLedger().With("abc")), `":`, `" : `))
	position, incomplete, err := Position(edited)
	if string(position) != `{"lsn":1,"rowtide_attachment":"abc"}` || !slices.Equal(incomplete, []string{"public.owed"}) {
		t.Fatalf("%s, %v, %v", position, incomplete, err)
	}
	_, found, _ := split(edited)
	if key := change.Items([]byte(found.Debts[0].Keys.sorted()[0])); !slices.Equal(key, []change.Value{change.String("\xff\"")}) {
		t.Errorf("the key is %v", key)
	}
}

func TestLedgerThatCannotBeReadIsAnError(t *testing.T) {
	for _, text := range []string{"2:later", "1:damaged"} {
		if _, _, err := Position(change.BackfillMember.Add(change.Checkpoint(`{}`), text)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func FuzzLedger(f *testing.F) {
	f.Add([]byte(storedLedger()))
	f.Fuzz(func(_ *testing.T, stored []byte) { _, _, _ = Position(stored) })
}
