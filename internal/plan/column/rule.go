package column

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

// rule changes the fields whose subject matches.
type rule struct {
	subject  string
	patterns pattern.List
	apply    func(*field) error
}

// applyRule applies the first rule that matches the column, and no other.
func (p planner) applyRule(planned *field) error {
	for _, rule := range p.rules() {
		matches, err := rule.patterns.Match(p.table.String() + "." + rule.subject)
		if err != nil {
			return err
		}
		if matches {
			return rule.apply(planned)
		}
	}
	return nil
}

// rules lists the rules in Debezium's order, except that a hash comes before propagation, which would undo it.
func (p planner) rules() (rules []rule) {
	name := p.column.Name
	for _, each := range p.Truncations {
		rules = append(rules, rule{name, each.Columns, func(f *field) error { p.truncate(f, each.Length); return nil }})
	}
	for _, each := range p.Masks {
		rules = append(rules, rule{name, each.Columns, func(f *field) error { p.mask(f, each.Length); return nil }})
	}
	for _, each := range p.Hashes {
		rules = append(rules, rule{name, each.Columns, func(f *field) error { return p.hash(f, each) }})
	}
	propagate := func(f *field) error { p.propagate(f); return nil }
	return append(rules, rule{name, p.PropagateColumns, propagate}, rule{p.column.Declared.Name, p.PropagateTypes, propagate})
}

func (p planner) truncate(planned *field, length int) {
	if declared := p.column.Declared.Length; declared >= 0 && declared <= length {
		return
	}
	planned.form = planned.withParameter("truncateLength", strconv.Itoa(length))
	switch {
	case planned.schema.Type == plan.String:
		planned.then(func(_ *plan.Env, value change.Value) change.Value {
			return change.Bytes(prefix(value.Bytes(), length))
		})
	case planned.schema.Type == plan.Bytes && planned.schema.Name == "":
		planned.then(func(_ *plan.Env, value change.Value) change.Value {
			return change.Bytes(value.Bytes()[:min(len(value.Bytes()), length)])
		})
	}
}

// prefix returns the whole characters that fit a length, which Java counts in units of UTF-16.
func prefix(text []byte, length int) []byte {
	for end := 0; len(text)-end > length; {
		character, size := utf8.DecodeRune(text[end:])
		if length -= utf16.RuneLen(character); length < 0 {
			return text[:end]
		}
		end += size
	}
	return text
}

// mask hides even whether the value is null.
func (p planner) mask(planned *field, length int) {
	if !p.markMasked(planned) {
		return
	}
	stars := change.String(strings.Repeat("*", length))
	planned.convert, planned.altered = constant(stars), true
	planned.null, planned.unchanged, planned.absent = plan.Const(stars), plan.Const(stars), plan.Const(stars)
}

func (p planner) hash(planned *field, rule HashRule) error {
	digest, err := rule.conversion(p.column.Type.Length)
	if err == nil && p.markMasked(planned) {
		planned.then(digest)
	}
	return err
}

// markMasked marks the schema, as Debezium does for any type, and reports whether the values can be masked.
func (p planner) markMasked(planned *field) bool {
	planned.form = planned.withParameter("masked", "true")
	if kind := p.column.Type.Kind; kind != change.Text && kind != change.Enum {
		p.warn("a mask matches a column that is not text, so its values are sent as they are; " +
			"to hide them, put it in column.exclude.list")
		return false
	}
	return true
}

// declaredPrefix starts the parameters that tell how the source declares a column.
const declaredPrefix = "__debezium.source.column."

func (p planner) propagate(planned *field) {
	add := func(name, value string) {
		planned.form = planned.withParameter(declaredPrefix+name, value)
	}
	declared := p.column.Declared
	add("type", strings.ToUpper(declared.Name))
	if declared.Length >= 0 {
		add("length", strconv.Itoa(declared.Length))
	}
	if declared.HasScale {
		add("scale", strconv.Itoa(declared.Scale))
	}
	add("name", p.column.Name)
}

// then adds a step to the conversion of a scalar. The placeholder is spared, so that readers still know it.
func (f *field) then(next plan.Func) {
	f.altered = true
	if f.absent != nil {
		f.absent = call(f.absent, next)
	}
	f.convert = chain(f.convert, next)
}
