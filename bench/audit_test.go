package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func record(op operation, id int) *kgo.Record {
	return &kgo.Record{Key: fmt.Appendf(nil, `{"id":%d}`, id), Value: fmt.Appendf(nil, `{"after":{"id":%d},"op":"%c"}`, id, op)}
}

func TestChecklistTakesEachExpectedEventOnce(t *testing.T) {
	withSchemas := &kgo.Record{
		Key:   []byte(`{"schema":{"fields":[{"field":"id"}]},"payload":{"id":6}}`),
		Value: []byte(`{"schema":{"fields":[{"field":"op"}]},"payload":{"op":"c"}}`),
	}
	list := newChecklist([]span{{created, 5, 2}, {deleted, 5, 1}})
	for _, step := range []struct {
		record  *kgo.Record
		refusal string
		missing int
	}{
		{record(created, 5), "", 2},
		{record(created, 5), "c of row 5 is repeated", 2},
		{record(created, 4), "c of row 4 never happened", 2},
		{record(created, 7), "c of row 7 never happened", 2},
		{record(updated, 6), "u of row 6 never happened", 2},
		{&kgo.Record{Key: []byte(`{"id":5}`)}, "not a change event", 2},
		{withSchemas, "", 1},
		{record(deleted, 5), "", 0},
	} {
		_, err := list.tick(step.record)
		if (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) {
			t.Errorf("%s: got the error %v, want %q", step.record.Value, err, step.refusal)
		}
		if list.missing != step.missing {
			t.Errorf("%s: %d events are missing, want %d", step.record.Value, list.missing, step.missing)
		}
	}
}
