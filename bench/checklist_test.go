package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestChecklistTakesEachExpectedEventOnce(t *testing.T) {
	list := newChecklist([]span{{operation: created, first: 5, count: 3}, {operation: deleted, first: 5, count: 1}, {operation: updated, first: 7, count: 1}})
	for _, step := range []struct {
		key, value, refusal string
		missing             int
	}{
		{`{"id":5}`, `{"op":"c"}`, "", 4},
		{`{"id":4}`, `{"op":"c"}`, "row 4 has an event too many", 4},
		{`{"id":8}`, `{"op":"c"}`, "row 8 has an event too many", 4},
		{`{"id":5}`, ``, "not a change event", 4},
		{``, `{"op":"t"}`, "not a change event", 4},
		{`{"schema":{"name":"b00001.Key"},"payload":{"id":6}}`, `{"payload":{"op":"r"}}`, "", 3},
		{`{"id":"order/00ff/6"}`, `{"op":"c"}`, "row 6 has an event too many", 3},
		{"\x00\x00\x00\x00\x01\x0a", "\x00\x00\x00\x00\x02Avro", "", 2},
		{`{"id":7}`, `{"op":"c"}`, "", 1},
		{`{"id":7}`, `{"op":"c"}`, "the last event of row 7 is c, not u", 0},
	} {
		_, err := list.tick([]byte(step.key), []byte(step.value))
		if (err == nil) != (step.refusal == "") || !strings.Contains(fmt.Sprint(err), step.refusal) {
			t.Errorf("%q: got the error %v, want %q", step.key, err, step.refusal)
		}
		if list.missing != step.missing {
			t.Errorf("%q: %d events are missing, want %d", step.key, list.missing, step.missing)
		}
	}
}
