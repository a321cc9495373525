package pgvalue

import (
	"bytes"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
)

// mappingOf maps a type by its name, which may end in [].
func mappingOf(name string) mapping {
	if element, isArray := strings.CutSuffix(name, "[]"); isArray {
		mapped := mappingOf(element)
		return mapping{Type: change.Type{Kind: change.Array, Element: &mapped.Type}, decode: arrayDecoder(mapped.decode, ',')}
	}
	switch name {
	case "money":
		return unbounded(change.Money, moneyDecoder(3))
	case "numeric(5,-2)":
		return scalar("numeric", 5<<16|-2&0x7ff+headerSize)
	default:
		return scalar(name, noModifier)
	}
}

// examples holds a value of each decoder, and how a message spells it.
var examples = []struct{ name, text, want string }{
	{"bool", "t", "true"},
	{"int8", "-9223372036854775808", "-9223372036854775808"},
	{"float4", "0.1", "0.1"},
	{"float8", "-Infinity", "-Inf"},
	{"numeric", "-1234.50", "-1234.50"},
	{"numeric", "NaN", "NaN"},
	{"numeric(5,-2)", "1200", "1200"},
	{"money", "-$1,234,567.08", "-123456.708"},
	{"text", "a", `"a"`},
	{"bytea", `\x00ff`, `\x00ff`},
	{"varbit", "0100000001", "0100000001"},
	{"date", "0001-12-31 BC", "0000-12-31"},
	{"date", "5874897-12-31", "+5874897-12-31"},
	{"time", "24:00:00", "24:00:00"},
	{"timetz", "01:02:03.5-03:30", "01:02:03.5-03:30"},
	{"timestamp", "-infinity", "-infinity"},
	{"timestamptz", "2026-08-01 12:34:56.789+00", "2026-08-01T12:34:56.789Z"},
	{"timestamptz", "4713-01-01 00:00:00+00 BC", "-4712-01-01T00:00:00Z"},
	{"interval", "-1 years -2 mons +3 days -04:05:06.5", "P-1Y-2M3DT-4H-5M-6.5S"},
	{"interval", "-2562047788:00:54.775808", "P0Y0M0DT-2562047788H0M-54.775808S"},
	{"interval", "infinity", "infinity"},
	{"circle", "<(1,-2.5),3e+20>", "(1, -2.5, 3e+20)"},
	{"path", "[(0,0),(1,NaN)]", "(0, 0, 1, NaN)"},
	{"geometry", "010700000000000000", `\x010700000000000000`},
	{"hstore", `"a\"b"=>"\\", "c"=>NULL`, `{"a\"b", "\\", "c", NULL}`},
	{"vector", "[1,-0.5]", "{1, -0.5}"},
	{"sparsevec", "{2:0.5}/9", "{2, 0.5}/9"},
	{"int4[]", "[0:2]={1,NULL,3}", "{1, NULL, 3}"},
	{"text[]", `{{"a\\b",NULL},{"NULL",""}}`, `{"a\\b", NULL, "NULL", ""}`},
	{"numeric[]", "{1.5,-2}", "{1.5, -2}"},
	{"hstore[]", `{"\"a\"=>\"b\""}`, `{{"a", "b"}}`},
}

func decode(t rapid.TB, name, text string) change.Value {
	t.Helper()
	value, _, err := mappingOf(name).decode([]byte(text), nil)
	if err != nil {
		t.Fatalf("%s %q: %v", name, text, err)
	}
	return value
}

func TestTextDecodesToItsValue(t *testing.T) {
	for _, example := range examples {
		if got := mappingOf(example.name).Format(decode(t, example.name, example.text)); got != example.want {
			t.Errorf("%s %s: got %s, want %s", example.name, example.text, got, example.want)
		}
	}
}

// A session that lost its settings must stop the connector, not have its text misread.
func TestTextInAnotherStyleIsRefused(t *testing.T) {
	for _, test := range [][2]string{
		{"date", "01/08/2026"},
		{"date", "08-01-2026"},
		{"timestamptz", "2026-08-01 12:00:00+02"},
		{"timestamptz", "2026-08-01 12:00:00+00:30"},
		{"interval", "P1D"},
		{"interval", "1 2:03:04"},
		{"interval", "@ 1 day ago"},
		{"bytea", `ab\000`},
		{"money", "1.234,56 €"},
		{"int8", "9223372036854775808"},
		{"int4[]", "{1,2"},
		{"int4[]", "{1,{2}}"},
		{"int4[]", "{a}"},
	} {
		if value, _, err := mappingOf(test[0]).decode([]byte(test[1]), nil); err == nil {
			t.Errorf("%s %s was read as %s", test[0], test[1], mappingOf(test[0]).Format(value))
		}
	}
}

func TestArraysKeepTheirBounds(t *testing.T) {
	for text, numbers := range map[string][]int64{
		"{7,8}":                 {7, 8},
		"[-1:0]={7,8}":          {-1, 0, 7, 8},
		"{{7,8,9},{4,5,6}}":     {1, 2, 1, 3, 7, 8, 9, 4, 5, 6},
		"[1:1][5:6]={{7,8}}":    {1, 1, 5, 6, 7, 8},
		"{{{7},{8}},{{9},{4}}}": {1, 2, 1, 2, 1, 1, 7, 8, 9, 4},
	} {
		var want []byte
		for _, number := range numbers {
			want = change.AppendItem(want, change.Int(number))
		}
		if got := decode(t, "int4[]", text); !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%s: got the list %v, want %v", text, got.Bytes(), want)
		}
	}
}

func TestQuotedElementsOfAnySizeReadBack(t *testing.T) {
	escape := strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	rapid.Check(t, func(t *rapid.T) {
		var quoted []string
		var want []change.Value
		for _, piece := range rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune(`"\{},é N`))), 1, 5).Draw(t, "pieces") {
			element := strings.Repeat(piece, rapid.SampledFrom([]int{1, 2000}).Draw(t, "repeats"))
			quoted, want = append(quoted, `"`+escape.Replace(element)+`"`), append(want, change.String(element))
		}
		if got := decode(t, "text[]", "{"+strings.Join(quoted, ",")+"}"); got != change.List(want...) {
			t.Fatalf("got %q", got.Bytes())
		}
	})
}

func TestScalarsAgreeWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Int64().Draw(t, "number")
		if got := decode(t, "int8", strconv.FormatInt(number, 10)); got.Number != number {
			t.Fatalf("got %d, want %d", got.Number, number)
		}

		moment, era := time.UnixMicro(rapid.Int64Range(-2e17, 9e18).Draw(t, "moment")).UTC(), ""
		year := moment.Year()
		if year <= 0 {
			year, era = 1-year, " BC"
		}
		text := fmt.Sprintf("%04d%s+00%s", year, moment.Format("-01-02 15:04:05.999999"), era)
		if got := decode(t, "timestamptz", text); got != change.Int(moment.UnixMicro()) {
			t.Fatalf("%s: got %d, want %d", text, got.Number, moment.UnixMicro())
		}

		bits := rapid.StringMatching(`[01]{1,70}`).Draw(t, "bits")
		want, _ := new(big.Int).SetString(bits, 2)
		if got := decode(t, "varbit", bits); !bytes.Equal(got.Bytes(), want.FillBytes(make([]byte, (len(bits)+7)/8))) {
			t.Fatalf("%s: got %x", bits, got.Bytes())
		}
	})
}

func TestDecodersDoNotAllocate(t *testing.T) {
	for _, example := range examples {
		decoder, text := mappingOf(example.name).decode, []byte(example.text)
		value, scratch, _ := decoder(text, nil)
		if hasBounds := value.Number != 0 && strings.HasSuffix(example.name, "[]"); hasBounds {
			continue
		}
		if count := testing.AllocsPerRun(10, func() { _, scratch, _ = decoder(text, scratch) }); count > 0 {
			t.Errorf("%s %s: %v allocations", example.name, example.text, count)
		}
	}
}

// FuzzDecoders picks a decoder by its example, so the one target reaches them all.
func FuzzDecoders(f *testing.F) {
	for index, example := range examples {
		f.Add(uint8(index), example.text)
	}
	f.Fuzz(func(t *testing.T, index uint8, text string) {
		mapped, input := mappingOf(examples[int(index)%len(examples)].name), []byte(text)
		fresh, _, err := mapped.decode(input, nil)
		if string(input) != text {
			t.Fatalf("the text was changed to %q", input)
		}
		if err != nil {
			return
		}
		if reused, _, _ := mapped.decode(input, bytes.Repeat([]byte{0xaa}, 64)); reused != fresh {
			t.Errorf("got %s with used scratch, and %s with none", mapped.Format(reused), mapped.Format(fresh))
		}
		if mapped.Kind != change.Bits && mapped.Format(fresh) == "" {
			t.Error("the value has no spelling")
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, example := range examples {
		decoder, text := mappingOf(example.name).decode, []byte(example.text)
		b.Run(example.name, func(b *testing.B) {
			var scratch []byte
			for b.Loop() {
				_, scratch, _ = decoder(text, scratch)
			}
		})
	}
}
