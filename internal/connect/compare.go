package connect

import (
	"context"
	"maps"
	"slices"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

// Comparison is what Put would do with a config.
type Comparison struct {
	Exists bool
	// Changed names the properties that it would add, alter or remove, in order.
	Changed  []string
	Warnings []string
}

// Compare fails as Put would, and changes nothing. Only the worker can compare, since clients see secrets masked.
func (w *Worker) Compare(ctx context.Context, name string, submitted config.Values) (comparison Comparison, err error) {
	err = w.change(ctx, name, func(ctx context.Context) error {
		current, missing := w.find(name)
		if comparison.Exists = missing == nil; !comparison.Exists {
			current = cluster.Connector{Name: name}
		}
		values, err := completed(current, submitted)
		if err != nil {
			return err
		}
		if comparison.Changed = differing(current.Config, values); len(comparison.Changed) == 0 {
			return nil
		}
		if err := w.reserve(name, connector.Claim(values)); err != nil {
			return err
		}
		report := w.runtime.Validate(ctx, values)
		comparison.Warnings = report.Warnings
		return refusalOf(report)
	})
	return comparison, err
}

func differing(before, after config.Values) []string {
	either := maps.Clone(after)
	maps.Copy(either, before)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(property string) bool {
		old, had := before[property]
		next, has := after[property]
		return had == has && old == next
	})
}
