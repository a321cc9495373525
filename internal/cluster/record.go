package cluster

import (
	"encoding/json"
	"fmt"
)

// formatVersion is in every value. It rises when an older Rowtide would misread a record; an added field that an
// older one may ignore leaves it alone.
const formatVersion = 1

type kind string

const (
	ownerKind     kind = "owner"
	connectorKind kind = "connector"
	topicKind     kind = "topic"
	adoptionKind  kind = "adoption"
)

type key struct {
	Kind      kind   `json:"kind"`
	Connector string `json:"connector,omitempty"`
	Topic     string `json:"topic,omitempty"`
	Digest    string `json:"digest,omitempty"`
}

var ownerKey = key{Kind: ownerKind}

type value struct {
	Owner  owner             `json:"owner,omitzero"`
	Config map[string]string `json:"config,omitempty"`
	Target Target            `json:"target,omitempty"`
}

type versionedValue struct {
	Version int `json:"version"`
	value
}

// owner is one run of one worker.
type owner struct {
	Run    string `json:"run"`
	Worker string `json:"worker"`
}

// records is a store's content, or a change to it. In a change, nil removes a key.
type records map[key]*value

func (r records) apply(change records) {
	for key, value := range change {
		if value == nil {
			delete(r, key)
		} else {
			r[key] = value
		}
	}
}

func (r records) state() State {
	state := State{Topics: map[string][]string{}}
	for key, value := range r {
		switch key.Kind {
		case connectorKind:
			state.Connectors = append(state.Connectors, Connector{key.Connector, value.Config, value.Target})
		case topicKind:
			state.Topics[key.Connector] = append(state.Topics[key.Connector], key.Topic)
		case adoptionKind:
			state.Adopted = append(state.Adopted, key.Digest)
		case ownerKind:
		}
	}
	return state
}

func encode(k key, v *value) (rawKey, rawValue []byte, err error) {
	if rawKey, err = json.Marshal(k); err != nil || v == nil {
		return rawKey, nil, err
	}
	rawValue, err = json.Marshal(versionedValue{formatVersion, *v})
	return rawKey, rawValue, err
}

func decode(rawKey, rawValue []byte) (key, *value, error) {
	var k key
	if err := json.Unmarshal(rawKey, &k); err != nil {
		return k, nil, fmt.Errorf("its key is not one of Rowtide's: %w", err)
	}
	if rawValue == nil {
		return k, nil, nil
	}
	var v versionedValue
	if err := json.Unmarshal(rawValue, &v); err != nil {
		return k, nil, fmt.Errorf("its value is not one of Rowtide's: %w", err)
	}
	if v.Version != formatVersion {
		return k, nil, fmt.Errorf("it has format version %d and this release reads version %d; run the release that wrote it",
			v.Version, formatVersion)
	}
	if k.Kind == connectorKind && !v.Target.valid() {
		return k, nil, fmt.Errorf("it has the unknown target state %q", v.Target)
	}
	return k, &v.value, nil
}
