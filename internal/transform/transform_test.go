package transform

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
)

// The recorded cases in test/conformance hold the transforms to Kafka Connect's output. The tests here cover what a
// recording cannot: mistakes, failures, and records that come without schemas.

// one returns the config of a transform named t, from its class and options as in "Cast$Value spec=int8".
func one(line string) config.Values {
	words := strings.Fields(line)
	values := config.Values{"transforms": "t", "transforms.t.type": words[0]}
	for _, option := range words[1:] {
		name, value, _ := strings.Cut(option, "=")
		values["transforms.t."+name] = value
	}
	return values
}

func with(values, more config.Values) config.Values {
	maps.Copy(values, more)
	return values
}

func mustConfigure(t *testing.T, values config.Values) Chain {
	t.Helper()
	var chain Chain
	if report := chain.PropertiesAfterKafka(Transforms, values).Apply(values, config.Providers{}); len(report.Problems)+len(report.Warnings) > 0 {
		t.Fatal(report.Problems, report.Warnings)
	}
	return chain
}

// run reads a value from the topic "in", and returns the topic, key, value and headers of what it becomes.
func run(t *testing.T, chain Chain, document string) (string, error) {
	t.Helper()
	var cells format.Cells
	layout, err := json.Format{}.NewDecoder(t.Context()).Decode([]byte(document), &cells)
	if err != nil {
		t.Fatal(err)
	}
	batch := change.NewBatch()
	batch.Changes = []change.Change{{Table: &change.Table{Topic: "in"}, Op: change.Create, After: batch.StartRow(), Position: 7}}
	for _, cell := range cells.Values {
		batch.Append(cell)
	}
	source := plan.Planner(func(variant plan.Variant) ([]plan.Shape, error) {
		shape := plan.Shape{Topic: plan.Text("in"), Variant: variant}
		if layout != nil {
			shape.Value = layout.Node(plan.Column{Image: plan.After})
		}
		return []plan.Shape{shape}, nil
	})
	var parts []string
	err = plan.NewRunner(source.Then(chain.Apply), func(shape plan.Shape) (plan.Step, error) {
		return func(env *plan.Env) error {
			parts = append(parts, string(plan.Compile(shape.Topic)(env).Bytes()))
			for _, part := range append([]plan.Member{{Name: "key=", Node: shape.Key}, {Node: shape.Value}}, shape.Headers...) {
				if part.Schema != nil {
					encode, _ := json.Format{}.Compile(part.Node)
					parts = append(parts, part.Name+string(encode(nil, env)))
				}
			}
			return env.Err()
		}, nil
	}).Run(batch)
	return strings.Join(parts, " "), err
}

func TestRecordsWithoutSchemas(t *testing.T) {
	for _, test := range [][3]string{
		{"Cast$Value spec=a:string,b:int8,c:int8,d:int8", `{"a":1.50,"b":-2.5,"c":null}`, `in {"a":"1.5","b":-2,"c":null}`},
		{"Cast$Value spec=int16", `"12"`, `in 12`},
		{"Cast$Value spec=a:int8", `null`, `in`},
		{"ExtractField$Value field=a.b field.syntax.version=v2", `{"a":{"b":[1]}}`, `in [1]`},
		{"ExtractField$Value field=a.b", `{"a":{"b":1}}`, `in`},
		{"Flatten$Value delimiter=", `{"a":{"b":1,"c":{"d":[2]}},"e":null}`, `in {"ab":1,"acd":[2],"e":null}`},
		{"Flatten$Value", `{"a":{"b":null},"c":[1,"x"],"d":{"e":"f"}}`, `in {"a.b":null,"c":"[1,\"x\"]","d.e":"f"}`},
		{"HeaderFrom$Value fields=a,x headers=h,i operation=move", `{"a":1,"b":2}`, `in {"b":2} h1 inull`},
		{"HoistField$Value field=a", `null`, `in {"a":null}`},
		{"InsertField$Value offset.field=a! static.field=b? static.value=", `{"a":"x"}`, `in {"a":7,"b":""}`},
		{"MaskField$Value fields=a,b,c,d", `{"a":1.5,"b":["x"],"c":null,"d":true}`, `in {"a":0.0,"b":"[]","c":null,"d":false}`},
		{"ReplaceField$Value whitelist=a,b,c blacklist=c renames=a:b,b:a", `{"a":1,"b":2,"c":3,"d":4}`, `in {"b":1,"a":2}`},
		{"TimestampConverter$Value target.type=unix unix.precision=nanoseconds format=y", `"9999"`, `in 9223372036854775807`},
		{"TimestampConverter$Value field=a target.type=Date", `{"a":null}`, `in {"a":null}`},
		{"ValueToKey fields=b,x", `{"a":1,"b":2}`, `in key={"b":2,"x":null} {"a":1,"b":2}`},
		{"InsertHeader header=h value.literal=12:30", `null`, `in h12`},
	} {
		if got, err := run(t, mustConfigure(t, one(test[0])), test[1]); got != test[2] || err != nil {
			t.Errorf("%s made %s into %s, %v; want %s", test[0], test[1], got, err, test[2])
		}
	}
}

const withSchema = `{"schema":{"type":"struct","name":"Row","fields":[{"field":"a","type":"string"},{"field":"b","type":"bytes"},
	{"field":"c","type":"int32"}]},"payload":{"a":"secret","b":"AA==","c":1}}`

func TestFailureNamesTheTransformAndNoValue(t *testing.T) {
	for _, test := range [][3]string{
		{"Cast$Value spec=a:int8", withSchema, "field a holds text that is no int8"},
		{"Cast$Value spec=b:int8", withSchema, "field b cannot be cast from bytes to int8"},
		{"ExtractField$Value field=x", withSchema, "no field x, only a, b, c"},
		{"Flatten$Value", `"secret"`, "has no fields"},
		{"InsertField$Value topic.field=a", withSchema, "two fields named a"},
		{"InsertField$Value timestamp.field=at!", withSchema, "required field at"},
		{"MaskField$Value fields=b", withSchema, "cannot be masked"},
		{"MaskField$Value fields=a replacement=x", `{"a":{"b":"secret"}}`, "cannot hold the replacement"},
		{"Flatten$Value", `{"a":{"b":[1,"secret"]}}`, "mixed types"},
		{"MaskField$Value fields=c replacement=x", withSchema, "cannot hold the replacement"},
		{"MaskField$Value fields=a", "null", "RecordIsTombstone"},
		{"SetSchemaMetadata$Value schema.name=x", `{"a":1}`, "has no schema"},
		{"TimestampConverter$Value field=a target.type=Date format=y", withSchema, "does not fit the pattern"},
		{"TimestampConverter$Value field=a target.type=Date", withSchema, "has no format"},
		{"TimestampConverter$Value field=c target.type=Date", withSchema, "time.precision.mode=connect"},
		{"TimestampRouter", withSchema, "no timestamp"},
	} {
		_, err := run(t, mustConfigure(t, one(test[0])), test[1])
		if err == nil || fault.ClassOf(err) != fault.BadRecord || !Failed(err) || !strings.Contains(err.Error(), "transform t: ") ||
			!strings.Contains(err.Error(), test[2]) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v, want %q", test[0], err, test[2])
		}
	}
}

func TestMistakeIsRefusedUnderItsProperty(t *testing.T) {
	for _, test := range [][2]string{
		{"com.example.Mine secret=x", "type"}, {"Cast", "type"}, {"Filter$Value", "type"},
		{"Filter predicate=p", "predicate"}, {"Filter negate=true", "negate"},
		{"Cast$Key", "spec"}, {"Cast$Key spec=a:bytes", "spec"}, {"Cast$Key spec=int8,a:int8", "spec"},
		{"DropHeaders headers=,", "headers"},
		{"ExtractField$Key field=`a.b field.syntax.version=V2", "field"},
		{"HeaderFrom$Key fields=a,b headers=h operation=copy", "headers"},
		{"InsertField$Key", "static.field"}, {"InsertField$Key static.field=a", "static.value"},
		{"InsertField$Key offset.field=a", "offset.field"},
		{"InsertHeader header=h", "value.literal"}, {"InsertHeader header=h value.literal=[1]", "value.literal"},
		{"RegexRouter regex=( replacement=a", "regex"}, {"RegexRouter regex=(a) replacement=$2", "replacement"},
		{"ReplaceField$Key renames=a", "renames"},
		{"SetSchemaMetadata$Key", "schema.name"},
		{"TimestampConverter$Key target.type=string", "format"},
		{"TimestampConverter$Key target.type=Date format=YYYY-MM-dd", "format"},
		{"TimestampRouter timestamp.format=yyyyTHH", "timestamp.format"},
	} {
		values, property := one(test[0]), "transforms.t."+test[1]
		report := new(Chain).Properties(Transforms, values).Apply(values, config.Providers{})
		if len(report.Problems) != 1 || report.Problems[0].Property != property || !strings.HasPrefix(report.Problems[0].Message, property) ||
			len(report.Warnings) > 0 {
			t.Errorf("%s gave %v and %q", test[0], report.Problems, report.Warnings)
		}
	}
}

func TestStrayOptionAndUnlistedTransformDrawWarnings(t *testing.T) {
	values := with(one("ReplaceField$Value exclud=a"), config.Values{"transforms.unlisted.type": "com.example.Mine", "transforms.unlisted.x": "y"})
	report := new(Chain).Properties(Transforms, values).Apply(values, config.Providers{})
	if len(report.Problems) > 0 || len(report.Warnings) != 2 || !strings.HasSuffix(report.Warnings[0], "transforms.t.exclude") ||
		!strings.HasPrefix(report.Warnings[1], "transform unlisted has no effect") {
		t.Errorf("got %v and %q", report.Problems, report.Warnings)
	}
}

func TestPredicateSeesWhatEarlierTransformsMadeOfTheData(t *testing.T) {
	chain := mustConfigure(t, with(one("ExtractField$Value field=a"), config.Values{
		"transforms": "t,drop", "transforms.drop.type": "Filter", "transforms.drop.predicate": "null",
		"predicates": "null", "predicates.null.type": "RecordIsTombstone",
	}))
	const optional = `{"schema":{"type":"struct","fields":[{"field":"a","type":"int8","optional":true}]},"payload":`
	for document, want := range map[string]string{optional + `{"a":1}}`: "in 1", optional + `{"a":null}}`: ""} {
		if got, err := run(t, chain, document); got != want || err != nil {
			t.Errorf("%s became %q, %v", document, got, err)
		}
	}
}

func TestTruncateOutlivesATransformThatNeedsARow(t *testing.T) {
	shapes, err := mustConfigure(t, one("MaskField$Key fields=id")).Apply(plan.Shape{Broadcast: true})
	if err != nil || len(shapes) != 1 || !shapes[0].Broadcast {
		t.Errorf("got %+v and %v", shapes, err)
	}
}

func TestNoticeIsNeverEvaluated(t *testing.T) {
	notice := plan.Shape{Notice: true, Topic: plan.Column{Image: plan.After}}
	if shapes, err := mustConfigure(t, one("RegexRouter regex=a replacement=b")).Apply(notice); len(shapes) > 0 || err != nil {
		t.Errorf("got %+v and %v", shapes, err)
	}
}

func TestSlowExpressionStopsRatherThanSkips(t *testing.T) {
	chain := mustConfigure(t, one(`RegexRouter regex=(.*a){25}\1b replacement=x`))
	_, err := chain.Apply(plan.Shape{Topic: plan.Text(strings.Repeat("a", 200) + "bc")})
	if !Failed(err) || fault.ClassOf(err) != fault.Operator {
		t.Errorf("got %v", err)
	}
}

func TestPathsReadAsInConnect(t *testing.T) {
	for path, want := range map[string][]string{
		"a.b": {"a", "b"}, "a.`b.c`.d": {"a", "b.c", "d"}, "`a`b`": {"a`b"}, "`a\\`.b`": {"a`.b"}, "a`.b": {"a`", "b"}, "``.": {"", ""},
	} {
		if got, err := parsePath(path); !slices.Equal(got, want) || err != nil {
			t.Errorf("%s gave %q and %v", path, got, err)
		}
	}
}

func FuzzOptionParsers(f *testing.F) {
	for _, seed := range []string{"a:int8,b:string", "a.`b.c`", "-1.5e3", "2026-08-01", " 0x1p3f"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Each may fail, but not panic.
		_, _ = parseCasts(text)
		_, _ = parseRenames(text)
		_, _ = parseLiteral(text)
		parseScalar(text, plan.Float32)
		parseDecimal(text, 2)
		if path, err := parsePath(text); !strings.Contains(text, "`") && (err != nil || strings.Join(path, ".") != text) {
			t.Errorf("the path %q became %q, %v", text, path, err)
		}
	})
}
