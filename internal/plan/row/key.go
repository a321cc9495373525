package row

import (
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

// keyFields returns the fields that make a row's key, or none if it has no key.
func (r record) keyFields(row plan.Node, topic string) ([]plan.Member, error) {
	var candidates []plan.Member
	switch r.KeyMode {
	case Coordinates:
		return r.coordinates()
	case RecordKey:
		switch {
		case isNull(r.Key) && (r.mirror != nil || r.direct()):
			return nil, nil
		case isNull(r.Key):
			return nil, fault.BadRecord.Errorf("the record has no key, which primary.key.mode=record_key needs; " +
				"give its table a primary key, or choose another primary.key.mode")
		case !isStruct(r.Key):
			return r.singleKey()
		}
		candidates = r.Key.Members()
	case RecordValue:
		if isStruct(row) {
			candidates = row.Members()
		}
	case RecordHeader:
		candidates = slices.Clone(r.Headers)
	default:
		return nil, nil
	}

	chosen := slices.DeleteFunc(candidates, func(candidate plan.Member) bool {
		if len(r.KeyFields) > 0 {
			return !slices.Contains(r.KeyFields, candidate.Name)
		}
		return !r.includes(topic, candidate.Name)
	})
	if len(chosen) == 0 {
		return nil, fault.BadRecord.Errorf("primary.key.mode=%s finds no field to make a key of; "+
			"check primary.key.fields (%s) and the field lists", r.KeyMode, strings.Join(r.KeyFields, ","))
	}
	return chosen, nil
}

// checkKeyIsShown keeps a column that was masked or removed in the row from reaching a mirror through the key.
func (r record) checkKeyIsShown(key []plan.Member, row plan.Node) error {
	for _, part := range key {
		original, untouched := part.Expr.(plan.Native)
		shown, found := row.At(part.Name).Expr.(plan.Native)
		if r.mirror != nil && untouched && (!found || shown.Cell.Index != original.Cell.Index) {
			return fault.Operator.Errorf("field %s is masked, changed or removed in the row, but the mirror would store it as it "+
				"is in the key; do the same to the key with a $Key transform, or choose another key with message.key.columns", part.Name)
		}
	}
	return nil
}

func (r record) coordinates() ([]plan.Member, error) {
	if r.direct() {
		return nil, fault.Operator.Errorf("primary.key.mode=kafka needs offsets, which only a topic has; use record_key or none")
	}
	return []plan.Member{
		{Name: "__connect_topic", Node: plan.Node{Schema: plan.Required(plan.String), Expr: r.Topic}},
		{Name: "__connect_partition", Node: plan.Node{Schema: plan.Required(plan.Int32), Expr: plan.Partition}},
		{Name: "__connect_offset", Node: plan.Node{Schema: plan.Required(plan.Int64), Expr: plan.Position}},
	}, nil
}

func (r record) singleKey() ([]plan.Member, error) {
	if len(r.KeyFields) != 1 {
		return nil, fault.BadRecord.Errorf("the record's key is a single value with no name; " +
			"name its column, and no other, in the JDBC sink connector's primary.key.fields")
	}
	return []plan.Member{{Name: r.KeyFields[0], Node: r.Key}}, nil
}

// otherKey returns the values that a key has on the other side of a change of key, or nil if the record does not say.
func (r record) otherKey(key []plan.Member, header plan.Node) ([]plan.Eval, error) {
	former := make([]plan.Eval, len(key))
	for i, part := range key {
		native, isNative := part.Expr.(plan.Native)
		if isNative && r.direct() && r.Variant.HasBefore {
			// A column that the source did not log is no part of its own key, and is taken to be as it was.
			before := plan.Column{Image: plan.Before, Index: native.Cell.Index}
			former[i] = plan.Compile(plan.Case{On: before, Present: before, Absent: native.Cell})
			continue
		}
		// The header holds the record's other key, which says nothing of a field that a mask has changed.
		if !isStruct(header) || r.direct() && r.KeyMode != RecordKey {
			return nil, nil
		}
		old := part
		if found := header.At(part.Name); found.Schema != nil {
			old.Node = found
		}
		if old.Schema.Type != part.Schema.Type || old.Schema.Name != part.Schema.Name {
			return nil, nil
		}
		var err error
		if _, former[i], err = r.restore(old, nil); err != nil {
			return nil, err
		}
	}
	return former, nil
}

// present fails the env unless a column of a key has a value, since without one it finds no row.
func present(value plan.Eval, of *change.Column) plan.Eval {
	return func(env *plan.Env) change.Value {
		found := value(env)
		if found.State != change.Present {
			env.Fail(fault.BadRecord.Errorf("column %s is part of the key, but its value is %s; "+
				"choose a key that every record has, with primary.key.mode and primary.key.fields",
				of.Name, of.Type.Format(found)))
		}
		return found
	}
}
