package connect

import (
	"errors"
	"fmt"
	"maps"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connector"
)

// Declare returns those of the connectors given at start that differ from the stored ones. A connector that exists keeps
// its target. They are saved before Start, so that this worker never runs a config that has been replaced.
func Declare(stored map[string]cluster.Connector, declared []cluster.Connector) ([]cluster.Connector, error) {
	all := map[string]cluster.Connector{}
	maps.Copy(all, stored)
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
	return changed, nil
}

func checkDeclared(declared cluster.Connector, all map[string]cluster.Connector) error {
	claim := connector.Claim(declared.Config)
	for name, other := range all {
		if name != declared.Name && claim != "" && connector.Claim(other.Config) == claim {
			return errors.New(claimTaken(name, claim))
		}
	}
	return checkName(declared.Name, declared.Config)
}
