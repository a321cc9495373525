package source

import (
	"slices"
	"testing"
)

func TestSignalTableOutsideTheOnlySchemaIsCapturedAlone(t *testing.T) {
	selection := Selection{Only: "shop"}
	if unlisted, err := selection.CaptureSignals([]string{"ops.signals"}); err != nil || !slices.Equal(unlisted, []string{"ops.signals"}) {
		t.Fatalf("got %v and %v", unlisted, err)
	}
	for name, want := range map[[2]string]bool{{"shop", "orders"}: true, {"ops", "signals"}: true, {"ops", "jobs"}: false} {
		if got, err := selection.Captures(name[0], name[1]); got != want || err != nil {
			t.Errorf("%v: got %v and %v", name, got, err)
		}
	}
}
