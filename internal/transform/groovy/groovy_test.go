package groovy

import (
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// update returns the shape of an update, whose cells planning cannot see.
func update() plan.Shape {
	cell := func(name string, schema *plan.Schema, value change.Value) plan.Member {
		hidden := plan.Computed(func(*plan.Env) change.Value { return value })
		return plan.Member{Name: name, Node: plan.Node{Schema: schema, Expr: hidden}}
	}
	price := &plan.Schema{Type: plan.Bytes, Name: plan.DecimalName, Parameters: []plan.Parameter{{Name: "scale", Value: "2"}}}
	row := plan.NewStruct(plan.Schema{Name: "t.Value"},
		cell("id", plan.Required(plan.Int32), change.Int(2)),
		cell("name", plan.Optional(plan.String), change.String("Zoë 😀")),
		cell("note", plan.Optional(plan.String), change.Value{}),
		cell("tier", &plan.Schema{Type: plan.String, Optional: true, Default: plan.Text("basic")}, change.Value{}),
		cell("price", price, change.Bytes(change.AppendUnscaled(nil, 4250))),
		cell("ratio", plan.Required(plan.Float64), change.Float(0.5)),
	)
	return plan.Shape{
		Topic: plan.Text("shop.public.t"),
		Key:   plan.NewStruct(plan.Schema{}, cell("id", plan.Required(plan.Int64), change.Int(2))),
		Value: plan.NewStruct(plan.Schema{Name: "t.Envelope"},
			plan.Member{Name: "op", Node: plan.Node{Schema: plan.Required(plan.String), Expr: plan.Text("u")}},
			plan.Member{Name: "before", Node: plan.Node{Schema: row.Schema, Expr: plan.Null}},
			plan.Member{Name: "after", Node: row}),
		Headers: []plan.Member{cell("x-from", plan.Optional(plan.String), change.String("web"))},
	}
}

func mustParse(t *testing.T, source string) Expression {
	t.Helper()
	expression, err := Parse(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return expression
}

func evaluate(expr plan.Expr) (change.Value, error) {
	env := plan.Env{Change: &change.Change{}}
	return env.Try(plan.Compile(expr))
}

func TestConditionsMeanWhatTheyDoInGroovy(t *testing.T) {
	for source, want := range map[string]bool{
		`value.op == 'u' && value.after.id == 2`:             true,
		`value.op == "d" && value.before.id == 2`:            false,
		`value.op == 'u' || value.missing`:                   true,
		`value.before?.id == 2`:                              false,
		`value.before?.id < 0`:                               true, // Null comes first.
		`value.before == null && value.after != null`:        true,
		`!value.after.note && !!value.after.name`:            true,
		`!value.after.id == false`:                           true,
		`value.after.id == '2'`:                              false,
		`value.after.id == 2.0 && value.after.id > -2L`:      true,
		`value.after.price == 42.5`:                          true,
		`value.after.price > 42.499999999999999999999999`:    true,
		`value.after.price >= 43`:                            false,
		`value.after.ratio == 0.5 && value.after.ratio < 1`:  true,
		`value.after.tier == 'basic'`:                        true,
		`value.after.id % 2 == 0`:                            true,
		`value.op in ['c', 'u'] && value.after.id !in [1]`:   true,
		`['c', 'r'].contains(value.op)`:                      false,
		`value.after.name.length() == 6`:                     true,
		`value.after.name.toUpperCase().startsWith('ZOË')`:   true,
		`value.after.note?.contains('x') ?: false`:           false,
		`value.after.note.equals('x')`:                       false,
		`value.getStruct('after').get("id") == key['id']`:    true,
		`(value.before ?: value.after).id == 2`:              true,
		`(key.id > 1 ? value.after : value.before).id == 2`:  true,
		`key.missing == null`:                                true, // It has no schema's name, so it is a map.
		`topic ==~ /shop\.\w+\.t/ && !topic.matches('shop')`: true,
		`topic =~ 'public'`:                                  true,
		`header['x-from'].value == 'web'`:                    true,
		`header.other?.value == 'web'`:                       false,
		`header.containsKey('other')`:                        false,
		`return valueSchema.name().endsWith('.Envelope');`:   true,
	} {
		got, err := evaluate(mustParse(t, source).Condition(update()))
		if err != nil || got != change.Bool(want) {
			t.Errorf("%s gave %v and %v, want %t", source, got.Number, err, want)
		}
	}
}

func TestStringsAreJoinedAsInGroovy(t *testing.T) {
	for source, want := range map[string]change.Value{
		`value.op == 'u' ? 'updates' : null`:                      change.String("updates"),
		`value.after.id == 1 ? 'a' : key.id == 3 ? 'b' : null`:    {},
		`'p-' + value.after.price + '-' + value.after.note`:       change.String("p-42.50-null"),
		`value.after.note ?: topic.replace('.', '_')`:             change.String("shop_public_t"),
		`value.after.id.toString() + 'it\'s' + value.after.ratio`: change.String("2it's0.5"),
	} {
		if got, err := evaluate(mustParse(t, source).Text(update())); err != nil || got != want {
			t.Errorf("%s gave %q and %v, want %q", source, got.Bytes(), err, want.Bytes())
		}
	}
}

func TestWhatTheShapeDecidesIsAConstant(t *testing.T) {
	got := mustParse(t, `value.op == 'd' && value.after.id == 2`).Condition(update())
	if constant, _ := got.(plan.Const); change.Value(constant) != change.Bool(false) {
		t.Errorf("got a %T", got)
	}
}

func TestMistakesFailOnlyWhenReached(t *testing.T) {
	for source, want := range map[string]string{
		`value.before.id == 2`:           "cannot read id of null",
		`value.before?.name.isEmpty()`:   "cannot read isEmpty of null",
		`value.after.nick == 'x'`:        "t.Value has no field nick",
		`value.after.name > 1`:           "cannot compare a string with a whole number",
		`value.after.name`:               "found a string where a boolean belongs",
		`value.after.note?.isEmpty()`:    "the condition gives null",
		`value.after.id % 0 == 1`:        "not 0",
		`value.after.id.startsWith('1')`: "found a whole number where a string belongs",
	} {
		if _, err := evaluate(mustParse(t, source).Condition(update())); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", source, err, want)
		}
	}
}

var refused = []string{
	``, `value.op = 'u'`, `value.op === 'u'`, `value.id / 2 > 1`, `value.id * 2 > 1`, `value.id + 1 > 1`, `value.id - 1 > 1`,
	`"t-${value.op}"`, `System.exit(1)`, `value.op.reverse()`, `value.tags.any { it == 1 }`, `value[topic]`, `true and true`,
	`topic ==~ /(/`, `topic ==~ topic`, `010 == 8`, `1e3 > 1`, `'open`, `(true`, `true ? 1`, `true; false`, `value.op in 'cu'`,
	`true // always`, `'\u0041'`, strings.Repeat("!", longest) + "true",
}

func TestEverythingElseIsRefused(t *testing.T) {
	for _, source := range refused {
		if _, err := Parse(source); err == nil {
			t.Errorf("%.50s was accepted", source)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, source := range append(refused, `value.op == 'u' ? value.after?.name.trim() + key.id : null`, `value.after.price in [1.5, null]`) {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		expression, err := Parse(source)
		if err != nil {
			return
		}
		if got, err := evaluate(expression.Condition(update())); err == nil && got.State != change.Present {
			t.Errorf("the condition %q is neither true nor false", source)
		}
		_, _ = evaluate(expression.Text(update())) // It may fail, but not panic.
	})
}
