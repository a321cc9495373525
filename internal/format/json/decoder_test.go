package json_test

import (
	"bytes"
	standard "encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/formattest"
	"github.com/rowtide/rowtide/internal/format/json"
)

func write(as json.Format, layout *format.Layout, values []change.Value) (string, error) {
	if layout == nil {
		return "none", nil
	}
	written, err := formattest.Write(as, layout, values)
	return string(written), err
}

// rewrite reads JSON and writes it again.
func rewrite(decoder format.Decoder, as json.Format, data string) (string, error) {
	var cells format.Cells
	layout, err := decoder.Decode([]byte(data), &cells)
	if err != nil {
		return "", err
	}
	return write(as, layout, cells.Values)
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	decoder := json.Format{Schemas: true}.NewDecoder(t.Context())
	rapid.Check(t, func(t *rapid.T) {
		layout := &format.Layout{Schema: formattest.DrawSchema(t, rapid.StringN(1, 3, -1))}
		as := json.Format{Schemas: true, NumericDecimals: rapid.Bool().Draw(t, "numeric")}
		written, err := write(as, layout, formattest.DrawCells(t, layout.Schema, true))
		if err != nil {
			t.Fatal(err)
		}
		var parts struct{ Schema, Payload standard.RawMessage }
		var indented bytes.Buffer
		if standard.Unmarshal([]byte(written), &parts) != nil || standard.Indent(&indented, []byte(written), "", "\t") != nil {
			t.Fatalf("%s is not JSON", written)
		}
		reversed := fmt.Sprintf(`{"payload":%s,"schema":%s}`, parts.Payload, parts.Schema)
		for _, spelling := range []string{written, written, indented.String(), reversed} {
			if got, err := rewrite(decoder, as, spelling); got != written {
				t.Fatalf("%s\nbecame\n%s (%v)", spelling, got, err)
			}
		}
	})
}

const (
	pair = `{"schema":{"fields":[{"field":"a","type":"int16"},` +
		`{"default":"x","field":"b","optional":true,"type":"string"}],"type":"struct"},"payload":`
	cents = `{"schema":{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},"payload":`
)

var readings = []struct {
	format     json.Format
	data, want string
}{
	{data: pair + `{"b":"\u00e9\/\ud83d\ude00","\u0061":-0}}`, want: `{"a":0,"b":"é/\uD83D\uDE00"}`},
	{data: pair + `{"a":1,"b":null}}`, want: `{"a":1,"b":null}`},
	{data: pair + `{"a":1}}`, want: `{"a":1,"b":null}`},
	{data: pair + `{"a":1,"b":null}}`, want: `{"a":1,"b":"x"}`, format: json.Format{ReplaceNull: true}},
	{data: pair + `null}`, want: "none"},
	{data: ` null `, want: "none"},
	{data: cents + `1.5}`, want: "1.50"},
	{data: cents + `-12e-2}`, want: "-0.12"},
	{data: cents + `"AJY="}`, want: "1.50"},
	{data: `{"schema":null,"payload":{"a":1}}`, want: `{"a":1}`},
	{data: `{"schema":null,"payload":"a"}`, want: `"a"`, format: json.Format{Schemas: true}},
	{data: `{"schema":null,"payload":"a"}`, want: `{"schema":null,"payload":"a"}`},
	{data: `{"schema":"public","payload":"a"}`, want: `{"schema":"public","payload":"a"}`},
	{data: `{"payload":1,"id":2}`, want: `{"payload":1,"id":2}`},
	{data: `{"a":{"b": [1]},"c":[],"d":"2020-01-01"}`, want: `{"a":"{\"b\": [1]}","c":"[]","d":"2020-01-01"}`},
	{data: `{"op":"c","after":{"a":{"b":1}},"source":{"t":true}}`, want: `{"op":"c","after":{"a":"{\"b\":1}"},"source":{"t":true}}`},
	{data: `{"a":1.50,"b":1e2}`, want: `{"a":{"scale":2,"value":"AJY="},"b":{"scale":0,"value":"ZA=="}}`},
	{
		data: `{"a":-9223372036854775808,"b":9223372036854775808}`,
		want: `{"a":-9223372036854775808,"b":{"scale":0,"value":"AIAAAAAAAAAA"}}`,
	},
}

func TestOtherWritersAreRead(t *testing.T) {
	for _, each := range readings {
		if got, err := rewrite(each.format.NewDecoder(t.Context()), json.Format{NumericDecimals: true}, each.data); got != each.want {
			t.Errorf("%s became %s (%v), want %s", each.data, got, err, each.want)
		}
	}
}

var refusals = map[string]string{
	pair + `{"a":32768}}`:                    `field "a": the number does not fit an int16`,
	pair + `{"a":1.5}}`:                      "does not fit an int16",
	pair + `{"a":"1"}}`:                      "found a string where an int16 belongs",
	pair + `{"b":"x"}}`:                      `field "a": it has no value`,
	pair + `{"a":1,"c":1}}`:                  `field "c" is not in its schema`,
	pair + `{"a":1,"a":1}}`:                  "comes twice",
	pair + `{"a":1}} x`:                      "not JSON",
	cents + `1.005}`:                         "rounded",
	cents + `""}`:                            "0 bytes",
	cents + `"!"}`:                           "base64",
	`{"schema":{"type":"date"},"payload":1}`: `"date" is not a type`,
	`{"a":1e999999999}`:                      "digits",
	`{"a":1,"a":2}`:                          "comes twice",
	`{"a":01}`:                               "not JSON",
	`"\ud83d"`:                               "not JSON",
	"\"\xff\"":                               "UTF-8",
	strings.Repeat("[", 5000):                "nested",
	`{"payload":[],"schema":` + strings.Repeat(`{"type":"array","items":`, 200) + `{}` + strings.Repeat("}", 201): "nested",
}

func TestBadInputIsABadRecord(t *testing.T) {
	for data, cause := range refusals {
		_, err := rewrite(json.Format{Schemas: true}.NewDecoder(t.Context()), json.Format{}, data)
		if fault.ClassOf(err) != fault.BadRecord || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.200s gave %v, want %q", data, err, cause)
		}
	}
}

func TestPatternsOfNullsShareLayouts(t *testing.T) {
	const fields = 12
	decoder, layouts := json.Format{}.NewDecoder(t.Context()), map[*format.Layout]bool{}
	for pattern := range 1 << fields {
		var members []string
		for field := range fields {
			members = append(members, fmt.Sprintf(`"%d":%s`, field, []string{"null", "7"}[pattern>>field&1]))
		}
		data := "{" + strings.Join(members, ",") + "}"
		var cells format.Cells
		layout, _ := decoder.Decode([]byte(data), &cells)
		if got, err := write(json.Format{}, layout, cells.Values); got != data {
			t.Fatalf("%s became %s (%v)", data, got, err)
		}
		layouts[layout] = true
	}
	if len(layouts) > fields+1 {
		t.Errorf("there are %d layouts", len(layouts))
	}
}

func TestKnownLayoutsAreReadWithoutAllocation(t *testing.T) {
	for _, each := range readings[:5] {
		decoder, data := each.format.NewDecoder(t.Context()), []byte(each.data)
		var cells format.Cells
		allocations := testing.AllocsPerRun(100, func() {
			cells.Reset()
			if _, err := decoder.Decode(data, &cells); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s takes %v allocations", data, allocations)
		}
	}
}

// FuzzDecode also checks that what a decoder remembers of one record does not decide the next one's fate.
func FuzzDecode(f *testing.F) {
	for _, each := range readings {
		f.Add(each.data, each.want)
	}
	for data := range refusals {
		f.Add(pair+`{"a":1}}`, data)
	}
	f.Fuzz(func(t *testing.T, earlier, data string) {
		as := json.Format{Schemas: true}
		used := as.NewDecoder(t.Context())
		_, _ = rewrite(used, as, earlier)
		_, usedErr := rewrite(used, as, data)
		written, err := rewrite(as.NewDecoder(t.Context()), as, data)
		valid := standard.Valid([]byte(data))
		switch {
		case (err == nil) != (usedErr == nil):
			t.Fatalf("a new decoder says %v, and a used one %v", err, usedErr)
		case err == nil && (!valid || written != "none" && !standard.Valid([]byte(written))):
			t.Fatalf("it became %s", written)
		case err == nil:
		case fault.ClassOf(err) != fault.BadRecord:
			t.Fatal(err)
		case valid && strings.Contains(err.Error(), "not JSON") && !strings.Contains(err.Error(), "UTF-8") &&
			!strings.Contains(strings.ToLower(data), `\ud`) && !strings.Contains(data, "schema"):
			t.Fatalf("it is JSON, but: %v", err)
		}
	})
}
