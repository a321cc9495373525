package cluster

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func TestChangesOneByOneLeaveWhatTheCompactedTopicHolds(t *testing.T) {
	keys := []key{ownerKey, secretKey}
	for _, name := range []string{"a", "b"} {
		keys = append(keys, key{Kind: connectorKind, Connector: name}, key{Kind: reportKind, Run: name})
		for _, other := range []string{"x", "y"} {
			keys = append(keys, key{Kind: topicKind, Connector: name, Topic: other}, key{Kind: holdingKind, Run: name, Connector: other})
		}
	}
	values := rapid.Custom(func(t *rapid.T) *value {
		revision := rapid.Int64Range(0, 3).Draw(t, "revision")
		if revision == 0 {
			return nil
		}
		return &value{Revision: revision, Placement: Placement{Revision: revision}, Holding: Holding{Revision: revision}, Secret: "s"}
	})
	rapid.Check(t, func(t *rapid.T) {
		var stored Stored
		var seen, wanted []Stored
		compacted := records{}
		for _, change := range rapid.SliceOf(rapid.MapOf(rapid.SampledFrom(keys), values)).Draw(t, "changes") {
			for key, value := range change {
				put(compacted, key, value, value != nil)
			}
			stored = stored.with(change)
			seen, wanted = append(seen, stored), append(wanted, Stored{}.with(compacted))
		}
		// Comparing at the end also shows that no later change has altered an earlier state.
		if !reflect.DeepEqual(seen, wanted) {
			t.Fatalf("got %+v, want %+v", seen, wanted)
		}
	})
}
