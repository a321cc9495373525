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
	secretKind    kind = "secret"
	// A worker's report is a record of holdingKind for each connector, and one of reportKind.
	holdingKind kind = "holding"
	reportKind  kind = "report"
)

type key struct {
	Kind      kind   `json:"kind"`
	Connector string `json:"connector,omitempty"`
	Topic     string `json:"topic,omitempty"`
	Digest    string `json:"digest,omitempty"`
	Run       string `json:"run,omitempty"`
}

var ownerKey, secretKey = key{Kind: ownerKind}, key{Kind: secretKind}

type value struct {
	Owner     Member            `json:"owner,omitzero"`
	Members   []Member          `json:"members,omitempty"`
	Revision  int64             `json:"revision,omitempty"`
	Config    map[string]string `json:"config,omitempty"`
	Target    Target            `json:"target,omitempty"`
	Placement Placement         `json:"placement,omitzero"`
	Holding   Holding           `json:"holding,omitzero"`
	Secret    string            `json:"secret,omitempty"`
}

type versionedValue struct {
	Version int `json:"version"`
	value
}

// records is a journal's content, or a change to it. In a change, nil removes a key.
type records map[key]*value

// inOrder returns a change's keys, with those that carry a revision last: a reader that has got as far as a revision
// then has all that it stands for.
func (r records) inOrder() []key {
	var first, last []key
	for key := range r {
		if key.Kind == ownerKind || key.Kind == reportKind {
			last = append(last, key)
		} else {
			first = append(first, key)
		}
	}
	return append(first, last...)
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
