package browse

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/human"
)

func FuzzAnyValueBecomesOneHarmlessLineOfJSON(f *testing.F) {
	f.Add([]byte(`{"op":"c","before":null,"after":{"a":"\u00e9\\\"é","b":[[1,2],{"c":"]"}]}}`), uint8(1))
	f.Add([]byte(`[`+strings.Repeat(`{"a":"}\"","b":[1,2]},`, 40)+`0]`), uint8(0))
	f.Add([]byte(`{"schema":{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"1"}},"payload":"AQ=="}`), uint8(3))
	f.Fuzz(func(t *testing.T, data []byte, longest uint8) {
		d := newDecoder(t.Context(), nil)
		if err := d.decode(data); err != nil {
			t.Fatal(err)
		}
		whole := d.append(nil)
		short, cut := appendCut(nil, whole, int(longest)+1)
		if cut == bytes.Equal(short, whole) {
			t.Errorf("%s became %s, and cut is %v", whole, short, cut)
		}
		for _, line := range [][]byte{appendHarmless(nil, whole), appendHarmless(nil, short)} {
			if !json.Valid(line) || !utf8.Valid(line) || bytes.ContainsFunc(line, human.Acts) {
				t.Errorf("got %q", line)
			}
		}
	})
}
