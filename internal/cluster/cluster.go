// Package cluster keeps what must outlive a worker: each connector's config, the state that it is meant to be in,
// and the topics that it has written to.
//
// They live in a compacted Kafka topic of Rowtide's own. The config and status topics of Kafka Connect are never
// written, so going back to it stays possible.
package cluster

// Target is the state that a connector is meant to be in.
type Target string

// The targets, spelled as in Connect's REST API.
const (
	Running Target = "RUNNING"
	Paused  Target = "PAUSED"
	Stopped Target = "STOPPED"
)

// Valid reports whether t is one of the targets.
func (t Target) Valid() bool { return t == Running || t == Paused || t == Stopped }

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
