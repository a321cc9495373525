package transform

import (
	"cmp"
	"fmt"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type setSchemaMetadata struct {
	editor
	name    string
	version int
}

func (s *setSchemaMetadata) Properties() config.Group {
	finish := func(report *config.Report) {
		if s.name == "" && s.version == 0 {
			report.Reject("schema.name", "schema.name is required, or else schema.version")
		}
	}
	return s.withDefaultsOption(finish,
		config.Property{Name: "schema.name", Value: config.Text.Into(&s.name), Help: "The schema's new name."},
		config.Property{Name: "schema.version", Value: config.AtLeast(1).Into(&s.version), Help: "Its new version."})
}

func (s *setSchemaMetadata) Apply(shape plan.Shape) ([]plan.Shape, error) {
	part := s.Part.Of(shape)
	if part.Schema == nil {
		return Unchanged(shape)
	}
	if isSchemaless(shape, part) {
		return nil, fmt.Errorf("the %s has no schema", s.Part)
	}
	schema := *part.Schema
	schema.Name, schema.Version = cmp.Or(s.name, schema.Name), cmp.Or(s.version, schema.Version)
	if schema.Type == plan.Struct {
		return s.Part.With(shape, part.Rebuild(schema, s.membersOf(part)...)), nil
	}
	return s.Part.With(shape, plan.Node{Schema: &schema, Expr: part.Expr}), nil
}
