package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/retention"
)

func TestSlotToDropMustBeTheOnlyOneOfItsName(t *testing.T) {
	slots := []retention.Slot{
		{Kind: retention.KindSlot, Server: "a:1", Name: "old"},
		{Kind: retention.KindSlot, Server: "b:1", Name: "old"},
		{Kind: retention.KindSlot, Server: "c:1", Name: "shop", Status: retention.Unknown, Advice: "it is down"},
	}
	for _, test := range []struct{ server, name, want string }{
		{"", "old", "give --server with one of: a:1, b:1"},
		{"b:1", "old", "b:1 <nil>"},
		{"a:1", "absent", "there is no slot absent on a:1"},
		{"", "absent", "at c:1, it is down"},
	} {
		slot, err := pickSlot(dropSlotCommand(), slots, test.server, test.name)
		if got := fmt.Sprint(slot.Server, " ", err); !strings.Contains(got, test.want) {
			t.Errorf("%+v gave %s", test, got)
		}
	}
}

func TestSlotsAreListedWithoutControlCodes(t *testing.T) {
	listing := describeSlots(rest.Slots{Slots: []rest.Slot{{Kind: retention.KindBinlog, Connector: "a\x1b[2Jb", Advice: "c\x1b]0;d\a"}}})
	if strings.ContainsAny(listing, "\x1b\a") || !strings.Contains(listing, "Connector a") {
		t.Errorf("got %q", listing)
	}
}
