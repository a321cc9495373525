package column

import (
	"bytes"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ClickHouse/ch-go/proto"
	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

func TestEachKindHasItsExactType(t *testing.T) {
	for _, s := range exactSamples {
		if got := For(change.Column{Type: s.from}); got.String() != s.to {
			t.Errorf("%+v got %s, want %s", s.from, got, s.to)
		}
		if nullable := For(change.Column{Type: s.from, Nullable: true}); !parsed(t, nullable.String()).Nullable {
			t.Errorf("%s has no NULL", nullable)
		}
	}
}

func TestParseSpellsTypesAsTheServerDoes(t *testing.T) {
	for given, want := range map[string]string{
		"Decimal64( 4 )":                   "Decimal(18, 4)",
		"Decimal(5)":                       "Decimal(5, 0)",
		"DateTime64":                       "DateTime64(3)",
		"Enum8('b'=2,'a\\n'=-1)":           `Enum8('a\n' = -1, 'b' = 2)`,
		"Enum8('a','b')":                   "Enum8('a' = 1, 'b' = 2)",
		"LowCardinality(Nullable(String))": "LowCardinality(Nullable(String))",
	} {
		if got := parsed(t, given).String(); got != want {
			t.Errorf("%s reads as %s, want %s", given, got, want)
		}
	}
}

var unwritable = []string{
	"", "string", "Int7", "JSON", "Decimal(77, 0)", "Decimal(2, 3)", "DateTime64(10)", "FixedString(0)", "Enum8()",
	"Enum8('a' = 128)", "Nullable(Array(Int8))", "Variant(Int8)", "Nullable(LowCardinality(String))", "Array(Array(Int8))",
	"Map(Int8, Int8)", "String DEFAULT 'a'", "String, DROP COLUMN a", `DateTime('UTC\')`, "Array(",
}

func TestParseRefusesWhatCannotBeWritten(t *testing.T) {
	for _, given := range unwritable {
		if got, err := Parse(given); err == nil {
			t.Errorf("%s reads as %s", given, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range slices.Concat(exactSamples, chosenSamples) {
		f.Add(s.to)
	}
	f.Fuzz(func(t *testing.T, given string) {
		first, err := Parse(given)
		if err != nil {
			return
		}
		if second := parsed(t, first.String()); !second.Equal(first) {
			t.Fatalf("%s reads as %s", first, second)
		}
	})
}

func TestHoldsOnlyWhatKeepsEveryValue(t *testing.T) {
	for _, pair := range [][2]string{
		{"Int64", "Int32"}, {"Int16", "UInt8"}, {"Float64", "Float32"}, {"Decimal(10, 0)", "Int32"},
		{"Decimal(6, 3)", "Decimal(5, 2)"}, {"Nullable(UUID)", "UUID"}, {"DateTime64(6)", "DateTime64(3)"},
		{"Array(Int64)", "Array(Int8)"}, {"Variant(Array(Int8))", "Array(Int8)"}, {"String", "Int64"},
		{"Enum8('a', 'b')", "Enum8('a')"},
	} {
		if wide, narrow := parsed(t, pair[0]), parsed(t, pair[1]); !Holds(wide, narrow) || Holds(narrow, wide) {
			t.Errorf("%s should be wider than %s", wide, narrow)
		}
	}
	for _, pair := range [][2]string{
		{"Int8", "UInt8"}, {"Decimal(5, 3)", "Decimal(5, 2)"}, {"DateTime64(9)", "DateTime64(6)"}, {"Float64", "Int64"},
		{"Variant(Array(Int64))", "Variant(Array(Int8))"}, {"String", "Decimal(5, 2)"},
	} {
		if a, b := parsed(t, pair[0]), parsed(t, pair[1]); Holds(a, b) || Holds(b, a) {
			t.Errorf("neither %s nor %s should hold the other", a, b)
		}
	}
}

func TestTypesWithNoCommonMeaningAreRefused(t *testing.T) {
	for to, from := range map[string]change.Type{
		"Date32": integer, "Int64": instant, "UUID": integer, "Array(Int8)": text, "Array(UUID)": arrayOf(integer),
	} {
		if CanTake(parsed(t, to), from) == nil {
			t.Errorf("%s takes %+v", to, from)
		}
	}
}

func TestMisfitsAreRefusedUnlessAPolicyApplies(t *testing.T) {
	for _, s := range misfits {
		to, rules := parsed(t, s.to), newest
		buffer := NewBuffer(to)
		_, err := buffer.Append(converter(t, to, s.from, rules), s.value)
		if fault.ClassOf(err) != fault.BadRecord || !strings.Contains(err.Error(), s.from.Format(s.value)) || buffer.Rows() > 0 {
			t.Errorf("%s in %s gave %v", s.from.Format(s.value), to, err)
		}

		rules.Policy = Clamp
		_, altered, err := converter(t, to, s.from, rules).Append(nil, s.value)
		if hasNearest := s.shown != ""; altered != hasNearest || (err == nil) != hasNearest {
			t.Errorf("clamping %s in %s gave %t, %v", s.from.Format(s.value), to, altered, err)
		}

		rules.Policy = Null
		if _, _, err := converter(t, to, s.from, rules).Append(nil, s.value); err == nil {
			t.Errorf("%s has no NULL for %s", to, s.from.Format(s.value))
		}
		to.Nullable = true
		if got, altered, err := converter(t, to, s.from, rules).Literal(s.value); got != "NULL" || !altered {
			t.Errorf("%s in %s gave %s, %t, %v", s.from.Format(s.value), to, got, altered, err)
		}
	}
}

func TestNullIsNotTakenForAnEmptyValue(t *testing.T) {
	if _, _, err := converter(t, parsed(t, "Array(Int64)"), arrayOf(integer), newest).Append(nil, null); err == nil {
		t.Error("a NULL array was stored as an empty one")
	}
}

func TestOlderServersHaveAShorterCalendar(t *testing.T) {
	older := converter(t, parsed(t, "DateTime64(6)"), instant, Rules{Major: 25, Minor: 8})
	if _, _, err := older.Append(nil, timestamp(2300, 1, 1, 0)); err == nil || !strings.Contains(err.Error(), "2299-12-31") {
		t.Errorf("got %v", err)
	}
}

func TestDecimalsAreExactOrClampedAndSaySo(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		to := Type{Base: Decimal, Precision: rapid.IntRange(1, maxPrecision).Draw(r, "precision")}
		to.Scale = rapid.IntRange(0, to.Precision).Draw(r, "scale")
		number := rapid.StringMatching(`-?[0-9]{1,50}(\.[0-9]{1,30})?`).Draw(r, "number")

		scaled, _ := new(big.Rat).SetString(number)
		scaled.Mul(scaled, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(to.Scale)), nil)))
		least, most := to.bounds()
		ordered := []*big.Int{least, new(big.Int).Quo(scaled.Num(), scaled.Denom()), most}
		slices.SortFunc(ordered, (*big.Int).Cmp)
		want := ordered[1]

		cell, altered, err := converter(t, to, numeric(0, 0), Rules{Policy: Clamp}).Append(nil, decimal(number))
		if err != nil || len(cell) != to.width() || to.integer(cell).Cmp(want) != 0 ||
			altered != (scaled.Cmp(new(big.Rat).SetInt(want)) != 0) {
			r.Fatalf("got %x, %t, %v; want %s", cell, altered, err, want)
		}
	})
}

func TestEditedBuffersSurviveTheNativeFormat(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		s := rapid.SampledFrom(exactSamples).Draw(r, "sample")
		to := For(change.Column{Type: s.from, Nullable: rapid.Bool().Draw(r, "nullable")})
		cell, _, _ := converter(t, to, s.from, newest).Append(nil, s.value)
		sent, want := NewBuffer(to), [][]byte{}
		for _, step := range rapid.SliceOf(rapid.IntRange(0, 5)).Draw(r, "steps") {
			switch last := len(want) - 1; {
			case step == 1 && last > 0:
				sent.Truncate(last)
				want = want[:last]
			case step%2 == 0:
				sent.AppendEmpty()
				want = append(want, to.appendEmpty(nil))
			default:
				sent.AppendCell(cell)
				want = append(want, cell)
			}
		}
		var block proto.Buffer
		sent.EncodeColumn(&block)
		received := NewBuffer(to)
		if err := received.DecodeColumn(block.Reader(), len(want)); err != nil {
			r.Fatal(err)
		}
		for row := range want {
			if !bytes.Equal(received.Cell(row), want[row]) {
				r.Fatalf("row %d is %x, want %x", row, received.Cell(row), want[row])
			}
		}
	})
}

func TestCommonValuesDoNotAllocate(t *testing.T) {
	for _, s := range exactSamples {
		if s.from.Kind == change.Point || s.from.Kind == change.Geometry || s.from.Kind == change.SparseVector || s.from.Length > maxPrecision {
			continue
		}
		to := parsed(t, s.to)
		buffer, convert := NewBuffer(to), converter(t, to, s.from, newest)
		if count := testing.AllocsPerRun(10, func() {
			buffer.Reset()
			_, _ = buffer.Append(convert, s.value)
		}); count > 0 {
			t.Errorf("%s in %s allocates %v times", s.from.Format(s.value), to, count)
		}
	}
}
