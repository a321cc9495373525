package transform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type replaceField struct {
	editor
	include, exclude []string
	renames          map[string]string
}

func (r *replaceField) Properties() config.Group {
	pairs := config.NewParser(config.TypeList, "pairs such as old:new, separated by commas", parseRenames)
	return r.withDefaultsOption(nil, config.Property{
		Name: "exclude", OldNames: []string{"blacklist"}, Value: config.List.Into(&r.exclude), Help: "The fields to remove.",
	}, config.Property{
		Name: "include", OldNames: []string{"whitelist"}, Value: config.List.Into(&r.include), Help: "The only fields to keep.",
	}, config.Property{
		Name: "renames", Value: pairs.Into(&r.renames), Help: "New names for fields that are kept.",
	})
}

func parseRenames(text string) (map[string]string, error) {
	renames := map[string]string{}
	for _, pair := range config.Split(text, ",") {
		old, name, _ := strings.Cut(pair, ":")
		if name == "" || strings.Contains(name, ":") {
			return nil, config.ErrInvalid
		}
		renames[old] = name
	}
	return renames, nil
}

func (r *replaceField) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return r.edit(shape, Unchanged, func(whole structure) ([]plan.Shape, error) {
		var kept []plan.Member
		for _, member := range whole.members {
			if slices.Contains(r.exclude, member.Name) || len(r.include) > 0 && !slices.Contains(r.include, member.Name) {
				continue
			}
			member.Name = cmp.Or(r.renames[member.Name], member.Name)
			kept = append(kept, member)
		}
		return r.replace(shape, whole, kept)
	})
}
