package demo

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestChangeIsOneReadableLine(t *testing.T) {
	const start = "00:00:00  "
	for value, want := range map[string]string{
		`{"op":"c","before":null,"after":{"id":1,"amount":"9.50","note":null}}`: start + "insert t id=1 amount=9.50 note=null",
		`{"op":"u","before":{"id":1,"s":"a"},"after":{"id":1,"s":"b"}}`:         start + "update t id=1 s=a → b",
		`{"op":"d","before":{"id":1},"after":null}`:                             start + "delete t id=1",
		`{"op":"r","after":{"name":"\u001b[2J\n"}}`:                             start + `snapshot t name=\u001b[2J\n`,
		``: "",
	} {
		var output strings.Builder
		err := display{output: &output}.change(&kgo.Record{Topic: "t", Value: []byte(value)})
		if err != nil || !slices.Equal(strings.Fields(output.String()), strings.Fields(want)) {
			t.Errorf("%s gave %q, %v; want %q", value, output.String(), err, want)
		}
	}
}
