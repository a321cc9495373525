package transform

import (
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type filter struct{}

func (filter) Properties() config.Group { return config.Group{} }

func (filter) Apply(plan.Shape) ([]plan.Shape, error) { return nil, nil }
