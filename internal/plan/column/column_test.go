package column

import (
	"bytes"
	"log/slog"
	"math"
	"math/big"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

// The recordings in test/conformance cover what equals Debezium. These tests cover what differs, and the costs.

var (
	unchanged = change.Value{State: change.Unchanged}
	notNumber = change.Float(math.NaN())
	price     = change.Type{Kind: change.Decimal, Length: 10, Scale: 2}
)

func kind(of change.Kind) change.Type { return change.Type{Kind: of, Scale: 6} }

func arrayOf(element change.Type) change.Type {
	return change.Type{Kind: change.Array, Element: &element}
}

func decimal(unscaled, scale int64) change.Value {
	return change.NewValue(scale, change.AppendUnscaled(nil, unscaled))
}

// sample is a value of a column named c, and the settings that differ from the defaults.
type sample struct {
	logical  change.Type
	value    change.Value
	required bool
	adjust   func(*Settings)
}

func (s sample) table() *change.Table {
	column := change.Column{Name: "c", Type: s.logical, Nullable: !s.required, Declared: change.Declaration{Length: -1}}
	return &change.Table{Schema: "public", Name: "t", Columns: []change.Column{column}}
}

func (s sample) settings() *Settings {
	settings := Defaults()
	settings.Placeholder, settings.Log = []byte("??"), slog.New(slog.DiscardHandler)
	if s.adjust != nil {
		s.adjust(&settings)
	}
	return &settings
}

// encoder returns a function that writes a node as JSON, over the sample's value.
func (s sample) encoder(t rapid.TB, node plan.Node) func() ([]byte, error) {
	t.Helper()
	encode, err := json.Format{NumericDecimals: true}.Compile(node)
	if err != nil {
		t.Fatal(err)
	}
	env := &plan.Env{Batch: &change.Batch{}}
	row := &change.Change{After: env.Batch.StartRow()}
	env.Batch.Append(s.value)
	var buffer []byte
	return func() ([]byte, error) {
		env.Focus(row)
		buffer = encode(buffer[:0], env)
		return buffer, env.Err()
	}
}

func (s sample) node(t rapid.TB, settings *Settings) plan.Node {
	t.Helper()
	node, err := settings.Value(s.table(), plan.Column{Image: plan.After})
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func (s sample) show(t rapid.TB, settings *Settings) (string, error) {
	t.Helper()
	text, err := s.encoder(t, s.node(t, settings))()
	return string(text), err
}

func timeMode(mode string) func(*Settings) { return func(s *Settings) { s.Time = mode } }

func decimalMode(mode string) func(*Settings) { return func(s *Settings) { s.Decimal = mode } }

func TestAValueThatCannotBeCarriedStopsUnlessTheUserLetsItPass(t *testing.T) {
	one := change.Int(1)
	nested := change.List(one, one, one, one, one)
	nested.Number = 2
	huge := decimal(1, -400)
	for _, test := range []struct {
		sample
		shown, remedy string
	}{
		{sample{logical: price, value: notNumber}, "NaN", "decimal.handling.mode=string"},
		{sample{logical: kind(change.Decimal), value: change.Float(math.Inf(-1))}, "-Infinity", "decimal.handling.mode=string"},
		{sample{logical: kind(change.Decimal), value: huge, adjust: decimalMode("double")}, "1000", "mode=string"},
		{sample{logical: arrayOf(kind(change.Int32)), value: nested}, "{1}", "jsonb"},
		{sample{logical: arrayOf(kind(change.Enum)), value: change.List(change.Value{})}, "{NULL}", "jsonb"},
		{
			sample{logical: kind(change.Timestamp), value: change.NewTimestamp(change.Days(9999, 12, 31), 0), adjust: timeMode("nanoseconds")},
			"9999-12-31", "time.precision.mode=isostring",
		},
		{
			sample{logical: kind(change.Timestamp), value: change.NewTimestamp(change.Days(294276, 1, 1), 0)},
			"+294276-01-01", "time.precision.mode=isostring",
		},
		{
			sample{logical: kind(change.Interval), value: change.NewInterval(nil, change.Span{Months: 12e6})},
			"P1000000Y", "interval.handling.mode=string",
		},
		{sample{logical: kind(change.Interval), value: change.NewInterval(nil, change.Forever)}, "infinity", "finite"},
		{
			sample{logical: kind(change.Interval), value: change.NewInterval(nil, change.Span{Microseconds: math.MaxInt64}), adjust: timeMode("structured")},
			"2562047788H", "another mode",
		},
		{sample{logical: kind(change.SparseVector), value: change.Int(40000)}, "/40000", "text"},
		{sample{logical: kind(change.Decimal), value: unchanged}, "kept a large value", "REPLICA IDENTITY"},
		{sample{logical: arrayOf(kind(change.Boolean)), value: unchanged}, "kept a large value", "REPLICA IDENTITY"},
	} {
		settings := test.settings()
		_, err := test.show(t, settings)
		for _, want := range []string{"column c ", test.shown, test.remedy, "event.converting.failure.handling.mode=warn"} {
			if fault.ClassOf(err) != fault.BadRecord || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want a bad record that mentions %q", err, want)
			}
		}

		for mode, warnings := range map[string]int{"warn": 1, "skip": 0} {
			var log bytes.Buffer
			settings.OnFailure, settings.Log = mode, slog.New(slog.NewTextHandler(&log, nil))
			if got, err := test.show(t, settings); got != "null" || err != nil || strings.Count(log.String(), "WARN") != warnings {
				t.Errorf("%s with %s: got %s, %v and the log %q", test.shown, mode, got, err, &log)
			}
		}

		test.required = true
		if _, err := test.show(t, settings); err == nil || !strings.Contains(err.Error(), "column.exclude.list") {
			t.Errorf("%s in a required column: got %v", test.shown, err)
		}
	}
}

func TestValuesThatDebeziumGetsWrongAreRight(t *testing.T) {
	all, _ := pattern.ParseList(".*")
	hash := []HashRule{{Algorithm: "md5", Salt: "a", V2: true, Columns: all}}
	truncate := func(s *Settings) { s.Truncations = []LengthRule{{1, all}} }
	vector := change.Type{Kind: change.Vector, Element: &change.Type{Kind: change.Float64}}
	for _, test := range []struct {
		sample
		want string
	}{
		{sample{logical: kind(change.Interval), value: change.NewInterval(nil, change.Span{Microseconds: 1001000})}, "1001000"},
		{sample{logical: kind(change.Time), value: change.Int(change.Day), adjust: timeMode("isostring")}, `"24:00:00Z"`},
		{sample{logical: kind(change.ZonedTime), value: change.NewZonedTime(nil, 0, 15)}, `"23:59:45Z"`},
		{sample{logical: change.Type{Kind: change.Decimal, Length: 5, Scale: -2}, value: decimal(12, -2)}, "1.2E+3"},
		{sample{logical: arrayOf(kind(change.Line)), value: change.List(coordinates(1, 2, 3), change.Value{})}, `[{"a":1.0,"b":2.0,"c":3.0},null]`},
		{sample{logical: kind(change.Text), value: change.String("😀"), adjust: truncate}, `""`},
		{
			sample{logical: kind(change.Text), value: change.String("bc"), adjust: func(s *Settings) { s.Hashes, s.PropagateColumns = hash, all }},
			`"900150983cd24fb0d6963f7d28e17f72"`,
		},

		{sample{logical: kind(change.Text), value: unchanged, adjust: truncate}, `"??"`},
		{sample{logical: kind(change.Text), value: unchanged, adjust: func(s *Settings) { s.Hashes = hash }}, `"??"`},
		{sample{logical: kind(change.Binary), value: unchanged, adjust: func(s *Settings) { s.Binary = "base64" }}, `"??"`},
		{sample{logical: kind(change.Bits), value: unchanged}, `"Pz8="`},
		{sample{logical: kind(change.Geometry), value: unchanged}, `{"wkb":"Pz8=","srid":null,"extensions":null}`},
		{sample{logical: vector, value: unchanged}, "[63.0,63.0]"},
		{sample{logical: arrayOf(kind(change.Int16)), value: unchanged}, "[63,63]"},
		{sample{logical: arrayOf(kind(change.Enum)), value: unchanged}, `["??"]`},
		{sample{logical: arrayOf(kind(change.Map)), value: unchanged, adjust: func(s *Settings) { s.Hstore = "map" }}, `[{"??":"??"}]`},
	} {
		if got, err := test.show(t, test.settings()); got != test.want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, test.want)
		}
	}
}

func TestAKeyNeverHoldsAPlaceholder(t *testing.T) {
	key := sample{logical: kind(change.Text), value: unchanged, required: true}
	node, _ := key.settings().Key(key.table(), plan.Column{Image: plan.After})
	if got, err := key.encoder(t, node)(); fault.ClassOf(err) != fault.BadRecord {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMoneyIsRoundedAsByMathBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		coins, scale := rapid.Int64().Draw(t, "coins"), rapid.IntRange(0, 6).Draw(t, "scale")
		money := sample{logical: kind(change.Money), value: decimal(coins, 3), adjust: func(s *Settings) { s.MoneyScale = scale }}
		want := big.NewRat(coins, 1000).FloatString(scale)
		if strings.Trim(want, "-0.") == "" {
			want = strings.TrimPrefix(want, "-")
		}
		if got, _ := money.show(t, money.settings()); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestTruncationCountsAsJavaDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, length := rapid.StringOf(rapid.RuneFrom([]rune("aé日😀"))).Draw(t, "text"), rapid.IntRange(0, 9).Draw(t, "length")
		units := utf16.Encode([]rune(text))
		want := strings.TrimSuffix(string(utf16.Decode(units[:min(length, len(units))])), "\uFFFD")
		if got := prefix([]byte(text), length); string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

var everyday = map[string]sample{
	"text":             {logical: kind(change.Text), value: change.String("a line of text")},
	"decimal":          {logical: price, value: decimal(123450, 2)},
	"decimal string":   {logical: price, value: decimal(123450, 2), adjust: decimalMode("string")},
	"decimal double":   {logical: price, value: decimal(123450, 2), adjust: decimalMode("double")},
	"variable decimal": {logical: kind(change.Decimal), value: decimal(123450, 2)},
	"zoned timestamp":  {logical: kind(change.ZonedTimestamp), value: change.Int(1785587696789012)},
	"interval":         {logical: kind(change.Interval), value: change.NewInterval(nil, change.Span{Days: 1})},
	"array":            {logical: arrayOf(kind(change.Int32)), value: change.List(change.Int(1), change.Int(2))},
	"hstore":           {logical: kind(change.Map), value: change.List(change.String("k"), change.String("v"))},
}

func TestEverydayValuesDoNotAllocate(t *testing.T) {
	for name, value := range everyday {
		encode := value.encoder(t, value.node(t, value.settings()))
		if count := testing.AllocsPerRun(100, func() { _, _ = encode() }); count > 0 {
			t.Errorf("%s: %v allocations", name, count)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	for name, value := range everyday {
		encode := value.encoder(b, value.node(b, value.settings()))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = encode()
			}
		})
	}
}
