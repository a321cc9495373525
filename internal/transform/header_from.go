package transform

import (
	"slices"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type headerFrom struct {
	editor
	fields, headers []string
	moves           bool
}

func (h *headerFrom) Properties() config.Group {
	finish := func(report *config.Report) {
		if len(h.fields) != len(h.headers) {
			report.Reject("headers", "headers has %d names and fields has %d; give one for each", len(h.headers), len(h.fields))
		}
	}
	return h.withDefaultsOption(finish, config.Property{
		Name: "fields", Required: true, Value: someNames.Into(&h.fields), Help: "The fields to take.",
	}, config.Property{
		Name: "headers", Required: true, Value: someNames.Into(&h.headers), Help: "The header for each of them, in order.",
	}, config.Property{
		Name: "operation", Required: true, Value: config.Named(config.As("copy", false), config.As("move", true)).Into(&h.moves),
		Help: "Whether the fields stay.",
	})
}

func (h *headerFrom) Apply(shape plan.Shape) ([]plan.Shape, error) {
	return h.edit(shape, h.refuseNull, func(whole structure) ([]plan.Shape, error) {
		result := shape
		result.Headers = slices.Clone(shape.Headers)
		for i, name := range h.fields {
			field, err := whole.field(name)
			if err != nil {
				return nil, err
			}
			result.Headers = append(result.Headers, plan.Member{Name: h.headers[i], Node: field})
		}
		if !h.moves {
			return Unchanged(result)
		}
		moved := func(member plan.Member) bool { return slices.Contains(h.fields, member.Name) }
		return h.replace(result, whole, slices.DeleteFunc(whole.members, moved))
	})
}
