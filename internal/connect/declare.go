package connect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connector"
)

// Declare stores connectors that are given at start, and returns them together with those stored before. It comes
// before Start, so that a config that has been replaced never runs. A connector that exists keeps its target.
func Declare(ctx context.Context, store Store, stored, declared []cluster.Connector) ([]cluster.Connector, error) {
	all := map[string]cluster.Connector{}
	for _, connector := range stored {
		all[connector.Name] = connector
	}
	var changed []cluster.Connector
	for _, connector := range declared {
		earlier, exists := all[connector.Name]
		if exists {
			connector.Target = earlier.Target
		}
		if !maps.Equal(connector.Config, earlier.Config) {
			all[connector.Name] = connector
			changed = append(changed, connector)
		}
	}
	for _, connector := range changed {
		if err := checkDeclared(connector, all); err != nil {
			return nil, fmt.Errorf("connector %s: %w", connector.Name, err)
		}
	}
	for _, connector := range changed {
		if err := store.Save(ctx, connector); err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Values(all)), nil
}

func checkDeclared(declared cluster.Connector, all map[string]cluster.Connector) error {
	claim := connector.Claim(declared.Config)
	for name, other := range all {
		if name != declared.Name && holds(other.Config, claim) {
			return errors.New(claimTaken(name, claim))
		}
	}
	return checkName(declared.Name, declared.Config)
}
