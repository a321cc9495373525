// Package cluster keeps what must outlive a worker: each connector's config, the state that it is meant to be in,
// and the topics that it has written to.
//
// They live in a compacted Kafka topic of Rowtide's own. The config and status topics of Kafka Connect are never
// written, so going back to it stays possible. A worker that has no Kafka keeps the same records in a file.
package cluster

import (
	"cmp"
	"fmt"
	"strings"
)

// Target is the state that a connector is meant to be in.
type Target string

// The targets, spelled as in Connect's REST API.
const (
	Running Target = "RUNNING"
	Paused  Target = "PAUSED"
	Stopped Target = "STOPPED"
)

// ParseTarget reads an initial_state, in any letter case. None means Running.
func ParseTarget(text string) (Target, error) {
	target := cmp.Or(Target(strings.ToUpper(text)), Running)
	if !target.valid() {
		return "", fmt.Errorf("initial_state cannot be %q; it must be %s, %s or %s", text, Running, Paused, Stopped)
	}
	return target, nil
}

func (t Target) valid() bool { return t == Running || t == Paused || t == Stopped }

// Connector is what an operator has asked for.
type Connector struct {
	Name string
	// Config is as submitted: references to secrets are unresolved. It is never changed in place.
	Config map[string]string
	Target Target
}

// State is all that a store holds.
type State struct {
	Connectors []Connector
	// Topics holds the topics that each connector has written to, by the connector's name.
	Topics map[string][]string
	// Adopted holds the digests of the offsets files whose positions have been copied to Kafka.
	Adopted []string
}
