package draft

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/column"
)

// The bounds of a preview. The lengths are in bytes.
const (
	previewRows    = 5
	previewTimeout = 10 * time.Second
	longestJSON    = 16 << 10
	longestCell    = 200
)

// Preview shows a table's first rows as they leave the source's transforms.
func (d Desk) Preview(ctx context.Context, request PreviewRequest) (Preview, error) {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	only := Choice{Name: request.Preview}
	if at := slices.IndexFunc(request.Tables, func(table Choice) bool { return table.Name == only.Name }); at >= 0 {
		only = request.Tables[at]
	}
	narrowed := Draft{Config: request.Config, Tables: []Choice{only}}
	if request.Destination == kafka.id { // Its converters spell the records. A sink of tables would unwrap them by itself.
		narrowed.Destination = kafka.id
	}
	r, err := d.resolve(narrowed)
	if err != nil {
		return Preview{}, err
	}
	sample, problems := r.sample(ctx, only.Name)
	if len(problems) > 0 {
		return Preview{Problems: problemsOf(problems), Unwrapped: emptyView(nil), Envelopes: emptyView(nil)}, nil
	}
	return Preview{Problems: []Problem{}, Unwrapped: r.view(ctx, sample, true), Envelopes: r.view(ctx, sample, false)}, nil
}

func (r *resolution) sample(ctx context.Context, name Name) (connector.Sample, fault.Problems) {
	r.set(unwrapProperty, "")
	parsed, report := r.parse()
	if parsed == nil {
		return connector.Sample{}, report.Problems
	}
	sample, problems := parsed.Sample(ctx, func(table *change.Table) bool { return nameOf(table) == name }, previewRows)
	if sample.Table == nil && len(problems) == 0 {
		report.Reject("", "table %s does not exist, or is not captured; check the lists in the config, and any publication that it names", name)
		problems = report.Problems
	}
	return sample, problems
}

func emptyView(problems fault.Problems) View {
	return View{Problems: problemsOf(problems), Fields: []Column{}, Records: []Record{}}
}

func (r *resolution) view(ctx context.Context, sample connector.Sample, unwrapped bool) View {
	r.set(unwrapProperty, strconv.FormatBool(unwrapped))
	parsed, report := r.parse()
	if parsed == nil {
		return emptyView(report.Problems)
	}
	v := &viewer{View: emptyView(nil), redact: parsed.Redact, documents: r.source.lists.documents}
	var planner plan.Planner
	planner, v.keys, v.values = parsed.Records(ctx)
	if err := fault.Contain(func() error { return v.show(planner, sample) }); err != nil {
		v.Problems = problemsOf(fault.Problems{{Message: parsed.Redact(err.Error())}})
	}
	return v.View
}

// viewer fills a View.
type viewer struct {
	View
	keys, values format.Format
	redact       func(string) string
	// documents is set if plain bytes are a document's text.
	documents bool
}

func (v *viewer) show(planner plan.Planner, sample connector.Sample) error {
	runner := plan.NewRunner(planner, v.compile)
	for _, batch := range sample.Batches {
		if err := runner.Run(batch); err != nil {
			return err
		}
	}
	if len(v.Records) > 0 {
		return nil
	}
	shape, err := firstShape(planner, sample.Table)
	for _, member := range membersOf(shape.Value) {
		v.place(member)
	}
	return err
}

func membersOf(value plan.Node) []plan.Member {
	if value.Schema == nil {
		return nil
	}
	return value.Members()
}

// place returns the index of a member among the view's fields. Documents may each bring others.
func (v *viewer) place(member plan.Member) int {
	name := v.redact(member.Name)
	if at := slices.IndexFunc(v.Fields, func(field Column) bool { return field.Name == name }); at >= 0 {
		return at
	}
	v.Fields = append(v.Fields, Column{Name: name, Type: typeName(member.Schema), Nullable: member.Schema.Optional})
	for i := range v.Records {
		v.Records[i].Cells = append(v.Records[i].Cells, nil)
	}
	return len(v.Fields) - 1
}

// speller spells a part of a record, and reports false for a null.
type speller func(*plan.Env) (text string, present bool)

func (v *viewer) compile(shape plan.Shape) (plan.Step, error) {
	key, keyErr := jsonSpeller(v.keys, shape.Key)
	value, valueErr := jsonSpeller(v.values, shape.Value)
	if err := cmp.Or(keyErr, valueErr); err != nil {
		return nil, err
	}
	cells := map[int]speller{}
	for _, member := range membersOf(shape.Value) {
		cell, err := v.cellSpeller(member)
		if err != nil {
			return nil, err
		}
		cells[v.place(member)] = cell
	}
	topic := plan.Compile(shape.Topic)
	return func(env *plan.Env) error {
		record := Record{Topic: v.redact(string(topic(env).Bytes())), Cells: make([]*string, len(v.Fields))}
		keyText, _ := key(env)
		valueText, _ := value(env)
		keyText, valueText = v.redact(keyText), v.redact(valueText)
		record.Key, record.Value = clip(keyText, longestJSON), clip(valueText, longestJSON)
		record.Clipped = max(len(keyText), len(valueText)) > longestJSON
		for at, spell := range cells {
			if text, present := spell(env); present {
				record.Cells[at] = new(clip(v.redact(text), longestCell))
			}
		}
		if env.Err() == nil {
			v.Records = append(v.Records, record)
		}
		return env.Err()
	}, nil
}

func jsonSpeller(notation format.Format, node plan.Node) (speller, error) {
	if node.Schema == nil {
		return func(*plan.Env) (string, bool) { return "null", false }, nil
	}
	encode, err := notation.Compile(node)
	return func(env *plan.Env) (string, bool) {
		text := cmp.Or(string(encode(nil, env)), "null")
		return text, text != "null"
	}, err
}

// cellSpeller shows the source's own value where nothing has touched a field, since JSON hides decimals and times.
func (v *viewer) cellSpeller(member plan.Member) (speller, error) {
	_, untouched := member.Expr.(plan.Native)
	shown, value := change.Type{Kind: change.Text}, plan.Eval(nil)
	switch {
	case member.Schema.Type == plan.String, member.Schema.Type == plan.Bytes && member.Schema.Name == "" && v.documents:
		value = plan.Compile(member.Expr)
	case untouched:
		restored, cell, err := column.Restore(member, nil)
		if err != nil {
			return nil, err
		}
		shown, value = restored.Type, cell
	default:
		return jsonSpeller(v.values, member.Node)
	}
	return func(env *plan.Env) (string, bool) {
		cell := value(env)
		if shown.Kind.IsText() {
			return string(cell.Bytes()), cell.State == change.Present
		}
		return shown.Format(cell), cell.State == change.Present
	}, nil
}

func clip(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
