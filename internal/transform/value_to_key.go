package transform

import (
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type valueToKey struct {
	editor
	fields []string
}

func (v *valueToKey) Properties() config.Group {
	return v.withDefaultsOption(nil, config.Property{
		Name: "fields", Required: true, Value: someNames.Into(&v.fields), Help: "The fields of the new key.",
	})
}

func (v *valueToKey) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return v.edit(shape, v.refuseNull, func(value structure) ([]plan.Shape, error) {
		members := make([]plan.Member, len(v.fields))
		for i, name := range v.fields {
			field, err := value.field(name)
			if err != nil {
				return nil, err
			}
			members[i] = plan.Member{Name: name, Node: field}
		}
		key, err := value.rebuilt(plan.Schema{Optional: value.schemaless}, members)
		return Key.With(shape, key), err
	})
}
