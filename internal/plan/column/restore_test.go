package column

import (
	"bytes"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

// trip is a value's way into an event and back out of it.
type trip struct {
	column change.Column
	run    func() (change.Value, error)
}

// newTrip plans a field as a topic would carry it, which is without its cell.
func newTrip(t rapid.TB, settings *Settings, table *change.Table, value change.Value) trip {
	t.Helper()
	node, err := settings.Value(table, plan.Column{Image: plan.After})
	if err != nil {
		t.Fatal(err)
	}
	node.Expr = node.Expr.(plan.Native).Shown
	column, eval, err := Restore(plan.Member{Name: "c", Node: node}, settings.Placeholder)
	if err != nil {
		t.Fatal(err)
	}
	env := &plan.Env{Batch: &change.Batch{}}
	row := &change.Change{After: env.Batch.StartRow()}
	env.Batch.Append(value)
	return trip{column, func() (change.Value, error) {
		env.Focus(row)
		return eval(env), env.Err()
	}}
}

// species is a type, and its values that the modes with which it is listed carry exactly.
type species struct {
	logical  change.Type
	declared string
	values   *rapid.Generator[change.Value]
	modes    []func(*Settings)
}

func timeModes(names ...string) (modes []func(*Settings)) {
	for _, name := range names {
		modes = append(modes, timeMode(name))
	}
	return modes
}

func integers(least, most, step int64) *rapid.Generator[change.Value] {
	return rapid.Map(rapid.Int64Range(least/step, most/step), func(count int64) change.Value { return change.Int(count * step) })
}

func orInfinite(values *rapid.Generator[change.Value]) *rapid.Generator[change.Value] {
	return rapid.OneOf(values, rapid.Map(rapid.SampledFrom([]int64{change.Infinity, change.NegativeInfinity}), change.Int))
}

func lists(items *rapid.Generator[change.Value]) *rapid.Generator[change.Value] {
	return rapid.Map(rapid.SliceOfN(items, 0, 4), func(items []change.Value) change.Value { return change.List(items...) })
}

func pairs(keys, values *rapid.Generator[change.Value]) *rapid.Generator[change.Value] {
	return rapid.Custom(func(t *rapid.T) change.Value {
		var items []change.Value
		for range rapid.IntRange(0, 3).Draw(t, "pairs") {
			items = append(items, keys.Draw(t, "key"), values.Draw(t, "value"))
		}
		return change.List(items...)
	})
}

func numbered(numbers *rapid.Generator[int64], values *rapid.Generator[change.Value]) *rapid.Generator[change.Value] {
	return rapid.Custom(func(t *rapid.T) change.Value {
		return change.NewValue(numbers.Draw(t, "number"), values.Draw(t, "bytes").Bytes())
	})
}

// figuresOf draws distinct coordinates, so that no polygon ends where it starts.
func figuresOf(count int) *rapid.Generator[change.Value] {
	numbers := rapid.SliceOfNDistinct(rapid.Float64(), count, count, rapid.ID)
	return rapid.Map(numbers, func(numbers []float64) change.Value { return coordinates(numbers...) })
}

func allSpecies() map[string]species {
	const latest = 9_000_000_000 * change.Second // Within the range of nanoseconds.
	var (
		null     = rapid.Just(change.Value{})
		texts    = rapid.Map(rapid.String(), change.String)
		data     = rapid.Map(rapid.SliceOf(rapid.Byte()), change.Bytes)
		floats   = rapid.Map(rapid.Float64(), change.Float)
		floats32 = rapid.Map(rapid.Float32(), func(number float32) change.Value { return change.Float(float64(number)) })
		unscaled = rapid.Map(rapid.SliceOfN(rapid.Byte(), 1, 20), func(digits []byte) change.Value {
			return change.Bytes(change.AppendBigUnscaled(nil, change.BigUnscaled(digits)))
		})
		// An event drops the zeros at the end of a fraction, and an odd number has none.
		odd = unscaled.Filter(func(value change.Value) bool { return change.BigUnscaled(value.Bytes()).Bit(0) == 1 })
		far = rapid.Custom(func(t *rapid.T) change.Value {
			days := rapid.Int64Range(change.Days(-4712, 1, 1), change.Days(294276, 12, 31)).Draw(t, "days")
			return change.NewTimestamp(days, rapid.Int64Range(0, change.Day-1).Draw(t, "clock"))
		})
		zonedTimes = func(widest int32) *rapid.Generator[change.Value] {
			return rapid.Custom(func(t *rapid.T) change.Value {
				clock := rapid.Int64Range(0, change.Day).Draw(t, "clock")
				return change.NewZonedTime(nil, clock, rapid.Int32Range(-widest, widest).Draw(t, "offset"))
			})
		}
		spans = func(most int32) *rapid.Generator[change.Value] {
			return rapid.Custom(func(t *rapid.T) change.Value {
				count := rapid.Int32Range(-most, most)
				return change.NewInterval(nil, change.Span{
					Months: count.Draw(t, "months"), Days: count.Draw(t, "days"),
					Microseconds: rapid.Int64Range(-7e18, 7e18).Draw(t, "microseconds"),
				})
			})
		}
		bits = rapid.Map(rapid.Int64Range(0, 1<<11-1), func(number int64) change.Value {
			return change.NewValue(11, big.NewInt(number).FillBytes(make([]byte, 2)))
		})
		uuids = rapid.Map(rapid.StringMatching(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), change.String)
		fine  = timeModes("adaptive", "adaptive_time_microseconds", "isostring", "microseconds", "nanoseconds", "structured")
		every = append(timeModes("connect"), fine...)
	)
	plain := func(of change.Kind) change.Type { return change.Type{Kind: of} }
	vectorOf := func(of change.Kind) change.Type {
		return change.Type{Kind: change.Vector, Element: &change.Type{Kind: of}}
	}
	shapes := rapid.Map(numbered(rapid.Int64Range(0, 9999), data), func(shape change.Value) change.Value {
		return change.NewValue(shape.Number, change.AppendExtended(nil, shape.Bytes(), shape.Number))
	})
	return map[string]species{
		"boolean":   {logical: plain(change.Boolean), values: integers(0, 1, 1)},
		"int8":      {logical: plain(change.Int8), values: integers(math.MinInt8, math.MaxInt8, 1)},
		"int16":     {logical: plain(change.Int16), values: integers(math.MinInt16, math.MaxInt16, 1)},
		"int32":     {logical: plain(change.Int32), values: integers(math.MinInt32, math.MaxInt32, 1)},
		"int64":     {logical: plain(change.Int64), values: integers(math.MinInt64, math.MaxInt64, 1)},
		"float32":   {logical: plain(change.Float32), values: floats32},
		"float64":   {logical: plain(change.Float64), values: floats},
		"decimal":   {logical: price, values: numbered(rapid.Just[int64](2), unscaled)},
		"numeric":   {logical: plain(change.Decimal), values: numbered(rapid.Int64Range(0, 60), odd)},
		"money":     {change.Type{Kind: change.Money, Scale: 2}, "money", rapid.Just(decimal(-1250, 2)), nil},
		"text":      {logical: plain(change.Text), values: texts},
		"varchar":   {change.Type{Kind: change.Text, Length: 40}, "varchar", texts, nil},
		"enum":      {logical: change.Type{Kind: change.Enum, Labels: []string{"a", "b"}}, values: texts},
		"json":      {logical: plain(change.JSON), values: texts},
		"xml":       {logical: plain(change.XML), values: texts},
		"uuid":      {logical: plain(change.UUID), values: uuids},
		"ltree":     {logical: plain(change.LabelPath), values: texts},
		"tsvector":  {logical: plain(change.TextSearch), values: texts},
		"binary":    {logical: plain(change.Binary), values: data},
		"bits":      {logical: change.Type{Kind: change.Bits, Length: 11}, values: bits},
		"varbit":    {logical: plain(change.Bits), values: rapid.Just(change.NewValue(10, []byte{2, 1}))},
		"date":      {plain(change.Date), "", orInfinite(integers(-2e6, 2e9, 1)), every},
		"time":      {kind(change.Time), "", integers(0, change.Day, 1), fine},
		"time(3)":   {change.Type{Kind: change.Time, Scale: 3}, "time", integers(0, change.Day, 1000), every},
		"utc time":  {kind(change.ZonedTime), "", zonedTimes(0), every},
		"timetz":    {kind(change.ZonedTime), "", zonedTimes(15 * 3600), timeModes("structured")},
		"timestamp": {kind(change.Timestamp), "", orInfinite(integers(-latest, latest, 1)), fine},
		"timestamp(3)": {
			change.Type{Kind: change.Timestamp, Scale: 3}, "timestamp", orInfinite(integers(-latest, latest, 1000)), every,
		},
		"far timestamp":  {kind(change.Timestamp), "", far, timeModes("isostring", "structured")},
		"timestamptz":    {kind(change.ZonedTimestamp), "", orInfinite(far), every},
		"short interval": {logical: kind(change.Interval), values: spans(0)},
		"interval": {
			kind(change.Interval), "", spans(math.MaxInt32),
			append(timeModes("structured"), func(s *Settings) { s.Interval = "string" }),
		},
		"point":     {logical: plain(change.Point), values: figuresOf(2)},
		"line":      {logical: plain(change.Line), values: figuresOf(3)},
		"circle":    {logical: plain(change.Circle), values: figuresOf(3)},
		"lseg":      {plain(change.Segment), "lseg", figuresOf(4), nil},
		"box":       {plain(change.Box), "box", figuresOf(4), nil},
		"path":      {plain(change.Path), "path", numbered(rapid.Int64Range(0, 1), figuresOf(6)), nil},
		"polygon":   {plain(change.Polygon), "polygon", figuresOf(6), nil},
		"geometry":  {logical: plain(change.Geometry), values: shapes},
		"geography": {logical: plain(change.Geography), values: shapes},
		"hstore": {
			plain(change.Map), "", pairs(texts, rapid.OneOf(texts, null)), []func(*Settings){func(s *Settings) { s.Hstore = "map" }},
		},
		"vector":  {logical: vectorOf(change.Float64), values: lists(floats)},
		"halfvec": {logical: vectorOf(change.Float32), values: lists(floats32)},
		"sparsevec": {
			logical: plain(change.SparseVector), values: numbered(rapid.Int64Range(9, 999), pairs(integers(1, 9, 1), floats)),
		},
	}
}

func (s species) inArray() species {
	items := s.values
	if allowsNull(s.logical.Kind) {
		items = rapid.OneOf(items, rapid.Just(change.Value{}))
	}
	return species{arrayOf(s.logical), s.declared, lists(items), s.modes}
}

func (s species) trip(t *rapid.T, value change.Value) trip {
	settings, table := Defaults(), sample{logical: s.logical}.table()
	if s.modes != nil {
		rapid.SampledFrom(s.modes).Draw(t, "mode")(&settings)
	}
	if s.declared != "" {
		scalar := s.logical
		if scalar.Kind == change.Array {
			scalar = *scalar.Element
		}
		settings.PropagateColumns, _ = pattern.ParseList(".*")
		table.Columns[0].Declared = change.Declaration{Name: s.declared, Length: scalar.Length, Scale: scalar.Scale, HasScale: true}
	}
	return newTrip(t, &settings, table, value)
}

func forEverySpecies(t *testing.T, check func(*rapid.T, species)) {
	for name, scalar := range allSpecies() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) { check(t, scalar) }))
		t.Run(name+" array", rapid.MakeCheck(func(t *rapid.T) { check(t, scalar.inArray()) }))
	}
}

func TestEveryTypeComesBackFromAnEvent(t *testing.T) {
	forEverySpecies(t, func(t *rapid.T, s species) {
		value := rapid.OneOf(s.values, s.values, s.values, rapid.Just(change.Value{})).Draw(t, "value")
		trip := s.trip(t, value)
		if !reflect.DeepEqual(trip.column.Type, s.logical) {
			t.Fatalf("the type came back as %+v, not %+v", trip.column.Type, s.logical)
		}
		if got, err := trip.run(); got != value || err != nil {
			t.Fatalf("%s came back as %s, %v", s.logical.Format(value), s.logical.Format(got), err)
		}
	})
}

func TestRestoringDoesNotAllocate(t *testing.T) {
	for name, test := range everyday {
		for _, mode := range timeModes("adaptive", "isostring", "structured") {
			settings := test.settings()
			mode(settings)
			trip := newTrip(t, settings, test.table(), test.value)
			if allocations := testing.AllocsPerRun(100, func() { _, _ = trip.run() }); allocations > 0 {
				t.Errorf("%s in mode %s: %v allocations", name, settings.Time, allocations)
			}
		}
	}
}

func TestAPlaceholderNeverComesBackAsData(t *testing.T) {
	forEverySpecies(t, func(t *rapid.T, s species) {
		s.modes = []func(*Settings){func(s *Settings) {
			s.Binary = rapid.SampledFrom([]string{"bytes", "hex", "base64"}).Draw(t, "binary")
			s.Decimal = rapid.SampledFrom([]string{"precise", "string", "double"}).Draw(t, "decimal")
			s.Hstore = rapid.SampledFrom([]string{"json", "map"}).Draw(t, "hstore")
			s.Placeholder = rapid.SliceOfN(rapid.Byte(), 1, 8).Draw(t, "placeholder")
		}}
		got, err := s.trip(t, unchanged).run()
		if refusedAtSource := err != nil && strings.Contains(err.Error(), "did not log"); refusedAtSource {
			return
		}
		if mayBeUnchanged(s.logical) && (got != unchanged || err != nil) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestAnEmptyPlaceholderLeavesEmptyTextAlone(t *testing.T) {
	empty := sample{logical: kind(change.Text), adjust: func(s *Settings) { s.Placeholder = nil }}
	if got, _ := newTrip(t, empty.settings(), empty.table(), change.String("")).run(); got != change.String("") {
		t.Errorf("got %+v", got)
	}
}

func TestADefaultComesBack(t *testing.T) {
	test := sample{logical: kind(change.ZonedTimestamp)}
	table := test.table()
	table.Columns[0].Default = change.Int(5)
	trip := newTrip(t, test.settings(), table, change.Value{})
	if got, _ := trip.run(); trip.column.Default != change.Int(5) || got.State != change.Null {
		t.Errorf("the default is %+v and a null is %+v", trip.column.Default, got)
	}
}

func TestOnlyAFieldThatNoRuleChangedGivesAwayItsCell(t *testing.T) {
	all, _ := pattern.ParseList(".*")
	for want, adjust := range map[string]func(*Settings){
		"secret":   func(s *Settings) { s.PropagateColumns = all },
		"***":      func(s *Settings) { s.Masks = []LengthRule{{3, all}} },
		"se":       func(s *Settings) { s.Truncations = []LengthRule{{2, all}} },
		"5ebe2294": func(s *Settings) { s.Hashes = []HashRule{{Algorithm: "MD5", V2: true, Columns: all}} },
	} {
		test := sample{logical: change.Type{Kind: change.Text, Length: 8}, adjust: adjust}
		_, eval, err := Restore(plan.Member{Name: "c", Node: test.node(t, test.settings())}, nil)
		if err != nil {
			t.Fatal(err)
		}
		env := &plan.Env{Batch: &change.Batch{}}
		env.Focus(&change.Change{After: env.Batch.StartRow()})
		env.Batch.Append(change.String("secret"))
		if got := string(eval(env).Bytes()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// restoreConstant restores a value that another connector wrote.
func restoreConstant(node plan.Node) (change.Column, change.Value, error) {
	column, eval, err := Restore(plan.Member{Name: "c", Node: node}, nil)
	if err != nil {
		return column, change.Value{}, err
	}
	var env plan.Env
	return column, eval(&env), env.Err()
}

func counted(name string, number int64) plan.Node {
	return plan.Node{Schema: &plan.Schema{Type: plan.Int64, Name: name}, Expr: plan.Const(change.Int(number))}
}

func spelled(name, text string) plan.Node {
	return plan.Node{Schema: &plan.Schema{Type: plan.String, Name: name}, Expr: plan.Text(text)}
}

func binaryOf(name, data string, parameters ...plan.Parameter) plan.Node {
	return plan.Node{Schema: &plan.Schema{Type: plan.Bytes, Name: name, Parameters: parameters}, Expr: plan.Text(data)}
}

func TestWhatOtherConnectorsWriteIsRead(t *testing.T) {
	for want, node := range map[string]plan.Node{
		"2026":                                   counted(plan.DebeziumTime+"Year", 2026),
		`"a,b"`:                                  spelled("io.debezium.data.EnumSet", "a,b"),
		"P0Y0M0DT0H0M-0.000002S":                 counted(plan.DebeziumTime+"NanoDuration", -2000),
		"P0Y0M3DT0H0M-0.5S":                      spelled(plan.DebeziumTime+"Interval", "P3DT-0.5S"),
		"1969-12-31T23:59:59.999":                counted(plan.TimestampName, -1),
		"infinity":                               counted(plan.DebeziumTime+"MicroTimestamp", latestMillisecond),
		"2025-12-31T18:30:00Z":                   spelled(plan.DebeziumTime+"ZonedTimestamp", "2026-01-01T00:00+05:30"),
		"01:02:03.000004-07:00":                  spelled(plan.DebeziumTime+"ZonedTime", "01:02:03.000004000-07:00"),
		`"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`: spelled(plan.UUIDName, "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"),
		"-0.01":                                  binaryOf(plan.DecimalName, "\xff\xff\xff\xff\xff\xff\xff\xff\xff", plan.Parameter{Name: "scale", Value: "2"}),
		"000000101":                              binaryOf(plan.BitsName, "\x05\x00\x00", plan.Parameter{Name: "length", Value: "9"}),
	} {
		column, value, err := restoreConstant(node)
		if got := column.Type.Format(value); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", node.Schema.Name, got, err, want)
		}
	}
	escaped := &plan.Schema{Parameters: []plan.Parameter{{Name: "allowed", Value: `a\,b,c`}}}
	if got := labels(escaped); !slices.Equal(got, []string{"a,b", "c"}) {
		t.Errorf("the labels are %q", got)
	}
}

func TestAValueWithNoExactFormIsRefused(t *testing.T) {
	scale := plan.Member{Name: "scale", Node: counted("", 1<<30)}
	for _, test := range []struct {
		plan.Node
		cause string
	}{
		{counted(plan.DebeziumTime+"NanoTimestamp", 1001), "1001, which would be rounded"},
		{counted(plan.DebeziumTime+"NanoTime", 1), "rounded"},
		{counted(plan.DebeziumTime+"MicroTime", 839*change.Hour), "outside the range"},
		{counted(plan.DebeziumTime+"Timestamp", math.MinInt64/2), "outside the range"},
		{spelled(plan.DebeziumTime+"ZonedTimestamp", "2026-01-01T00:00:00.0000000001Z"), "rounded"},
		{spelled(plan.DebeziumTime+"IsoDate", "2026-02-29Z"), "outside the range"},
		{spelled(plan.DebeziumTime+"Interval", "PT9999999999999H"), "outside the range"},
		{spelled(plan.DebeziumTime+"Date", "2026-01-01"), "does not suit its name"},
		{spelled(plan.UUIDName, "a0eebc99"), "not a valid value"},
		{binaryOf(plan.DecimalName, "", plan.Parameter{Name: "scale", Value: "2"}), "not a valid value"},
		{binaryOf(plan.BitsName, "\x04", plan.Parameter{Name: "length", Value: "2"}), "outside the range"},
		{plan.NewStruct(plan.Schema{Name: plan.VariableDecimalName}, scale), "not a valid value"},
		{plan.NewStruct(plan.Schema{Name: plan.VariableDecimalName}, scale, plan.Member{Name: "value", Node: binaryOf("", "1")}), "range"},
		{plan.NewStruct(plan.Schema{Name: "shop.Address"}, scale), "is a struct"},
	} {
		_, _, err := restoreConstant(test.Node)
		if err == nil || fault.ClassOf(err) != fault.BadRecord ||
			!strings.HasPrefix(err.Error(), "column c ") || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%s: got %v, want %q", test.Schema.Name, err, test.cause)
		}
	}
}

// FuzzTemporalText checks that whatever is accepted can be spelled, and that package time agrees about timestamps.
func FuzzTemporalText(f *testing.F) {
	for _, seed := range []string{"2026-08-01T12:34:56.7+02:00", "-0044-03-15Z", "24:00:00-01:02:03", "P1Y-2M3DT4H5M-6.78S"} {
		f.Add(seed)
	}
	names := slices.Sorted(maps.Keys(temporals))
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range names {
			column, value, err := restoreConstant(spelled(name, text))
			if err != nil {
				continue
			}
			column.Type.Format(value)
			want, err := time.Parse(time.RFC3339Nano, text)
			if err == nil && !want.Equal(time.UnixMicro(value.Number)) {
				t.Errorf("%s: got %s, want %s", name, column.Type.Format(value), want)
			}
		}
	})
}

func FuzzFigure(f *testing.F) {
	var env plan.Env
	f.Add(bytes.Clone(rectangle(&env, coordinates(1, 2, 3, 4)).Bytes()))
	f.Add(bytes.Clone(lineString(&env, coordinates(1, 2, 3, 4)).Bytes()))
	f.Fuzz(func(t *testing.T, wkb []byte) {
		for name := range figures {
			declared := []plan.Parameter{{Name: declaredPrefix + "type", Value: name}, {Name: declaredPrefix + "length", Value: "0"}}
			like := plan.Schema{Name: plan.GeometryName, Parameters: declared}
			_, value, err := restoreConstant(plan.NewStruct(like, plan.Member{Name: "wkb", Node: binaryOf("", string(wkb))}))
			if size := len(value.Bytes()); err == nil && (size == 0 || size%pointSize != 0) {
				t.Errorf("a %s has %d bytes", name, size)
			}
		}
	})
}
