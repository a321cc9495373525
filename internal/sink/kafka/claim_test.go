package kafka

import (
	"math"
	"testing"
)

func TestClaimTellsItsOwnTracesFromAnotherProducers(t *testing.T) {
	const last = math.MaxInt16 - 1
	cases := []struct {
		name  string
		bumps bool
		held  int16
		found identity
		state string
		ours  bool
	}{
		{"nothing happened", false, 5, identity{1, 5}, "Ongoing", true},
		{"timed out", false, 5, identity{1, 6}, "CompleteAbort", true},
		{"a commit's answer was lost", true, 5, identity{1, 6}, "PrepareCommit", true},
		{"the last epoch's commit was unanswered", true, last, identity{2, 0}, "CompleteCommit", true},
		{"another fenced", true, 5, identity{1, 6}, "Empty", false},
		{"another is writing", true, 5, identity{1, 6}, "Ongoing", false},
		{"another committed under protocol 1", false, 5, identity{1, 6}, "CompleteCommit", false},
		{"another committed under protocol 2", true, 5, identity{1, 7}, "CompleteCommit", false},
		{"another ran, then aborted", true, 5, identity{1, 40}, "CompleteAbort", false},
		{"another began after the id expired", true, 5, identity{2, 0}, "Empty", false},
	}
	for _, test := range cases {
		held := claim{held: true, identity: identity{1, test.held}, bumps: test.bumps}
		state := transactionState{ProducerID: test.found.id, ProducerEpoch: test.found.epoch, State: test.state}
		if got := held.explains(state); got != test.ours {
			t.Errorf("%s: ours is %v", test.name, got)
		}
	}
}
