package transform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type cast struct {
	editor
	// targets holds the type of each field, or under the empty name that of the whole.
	targets map[string]plan.Type
}

func (c *cast) Properties() config.Group {
	const allowed = "one type, or pairs such as price:float64,id:string; " +
		"the types are int8, int16, int32, int64, float32, float64, boolean and string"
	return c.withDefaultsOption(nil, config.Property{
		Name: "spec", Required: true, Value: config.NewParser(config.TypeList, allowed, parseCasts).Into(&c.targets),
		Help: "What to cast, and to which type.",
	})
}

func parseCasts(spec string) (map[string]plan.Type, error) {
	items, targets := config.Split(spec, ","), map[string]plan.Type{}
	for _, item := range items {
		field, name, paired := strings.Cut(item, ":")
		if !paired {
			field, name = "", item
		}
		target := slices.Index(typeNames[:plan.Bytes], strings.ToLower(strings.TrimSpace(name)))
		if field = strings.TrimSpace(field); target < 0 || field == "" && (paired || len(items) > 1) {
			return nil, config.ErrInvalid
		}
		targets[field] = plan.Type(target)
	}
	if len(targets) == 0 {
		return nil, config.ErrInvalid
	}
	return targets, nil
}

func (c *cast) Apply(shape plan.Shape) ([]plan.Shape, error) {
	if target, isWhole := c.targets[""]; isWhole {
		return c.castWhole(shape, target)
	}
	return c.edit(shape, Unchanged, func(whole structure) ([]plan.Shape, error) {
		for i, member := range whole.members {
			if target, listed := c.targets[member.Name]; listed {
				whole.members[i].Node = c.convert("field "+member.Name, whole.scalar(member.Node), target)
			}
		}
		like := whole.basics()
		like.Optional = whole.Schema.Optional
		return c.Part.With(shape, plan.NewStruct(like, whole.members...)), nil
	})
}

func (c *cast) castWhole(shape plan.Shape, target plan.Type) ([]plan.Shape, error) {
	from := c.Part.Of(shape)
	return givenNull(shape, from, func(null bool) ([]plan.Shape, error) {
		if null {
			return Unchanged(shape)
		}
		to := c.convert("the "+c.Part.String(), from, target)
		// Connect keeps a logical type's name too, which its converters then fail on.
		if !isTemporal(from.Schema) && from.Schema.Name != plan.DecimalName {
			to.Schema.Name, to.Schema.Version, to.Schema.Parameters = from.Schema.Name, from.Schema.Version, from.Schema.Parameters
		}
		to.Schema.Doc = from.Schema.Doc
		return c.Part.With(shape, to), nil
	})
}

// convert returns a node with a schema of its own.
func (c *cast) convert(subject string, from plan.Node, target plan.Type) plan.Node {
	schema := &plan.Schema{Type: target, Optional: from.Schema.Optional}
	convert := conversionOf(from.Schema, target)
	if convert == nil {
		cause := fmt.Errorf("%s cannot be cast from %s to %s", subject, typeNames[from.Schema.Type], typeNames[target])
		return plan.Node{Schema: schema, Expr: from.IfPresent(c.failing(cause), plan.Null)}
	}
	function := func(env *plan.Env, value change.Value) change.Value {
		result := convert(env, value)
		if result.State != change.Present {
			return c.Fail(env, "%s holds text that is no %s", subject, typeNames[target])
		}
		return result
	}
	if value, constant := plan.Constant(plan.Call{Of: from.Schema.Default, Func: function}); constant && value.State == change.Present {
		schema.Default = plan.Const(value)
	}
	return plan.Node{Schema: schema, Expr: plan.Fold(plan.Call{Of: from.Expr, Func: function})}
}
