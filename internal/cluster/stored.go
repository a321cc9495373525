package cluster

import (
	"cmp"
	"maps"
	"slices"
)

// Stored is what the topic or the file holds.
type Stored struct {
	// Revision rises with each of the leader's changes.
	Revision   int64
	Leader     Member
	Members    []Member
	Connectors map[string]Connector
	// Topics holds the set of topics that each connector has used.
	Topics map[string]map[string]bool
	// Adopted holds the digests of the offsets files whose positions have been copied to Kafka.
	Adopted []string
	// Secret is known to whoever can read the topic. It is empty without Kafka.
	Secret string

	reports map[string]Report // By run.
}

// with returns what is stored after a change. It shares the topics and the holdings that the change leaves alone, so that
// its cost does not grow with theirs.
func (s Stored) with(change records) Stored {
	next := s
	next.Connectors, next.Topics, next.reports = editable(s.Connectors), editable(s.Topics), editable(s.reports)
	topics, reports := map[string]map[string]bool{}, map[string]*Report{}
	for key, given := range change {
		exists, value := given != nil, cmp.Or(given, &value{})
		switch key.Kind {
		case ownerKind:
			next.Leader, next.Members, next.Revision = value.Owner, value.Members, value.Revision
		case secretKind:
			next.Secret = value.Secret
		case adoptionKind:
			if exists && !slices.Contains(next.Adopted, key.Digest) { // None is ever removed.
				next.Adopted = append(slices.Clip(next.Adopted), key.Digest)
			}
		case connectorKind:
			put(next.Connectors, key.Connector, Connector{key.Connector, value.Config, value.Target, value.Placement}, exists)
		case topicKind:
			if topics[key.Connector] == nil {
				topics[key.Connector] = editable(s.Topics[key.Connector])
			}
			put(topics[key.Connector], key.Topic, true, exists)
		case holdingKind, reportKind:
			if reports[key.Run] == nil {
				reports[key.Run] = &Report{s.reports[key.Run].Seen, editable(s.reports[key.Run].Holdings)}
			}
			if key.Kind == reportKind {
				reports[key.Run].Seen = value.Revision
			} else {
				put(reports[key.Run].Holdings, key.Connector, value.Holding, exists)
			}
		}
	}
	for name, used := range topics {
		put(next.Topics, name, used, len(used) > 0)
	}
	for run, report := range reports {
		put(next.reports, run, *report, report.Seen != 0 || len(report.Holdings) > 0)
	}
	return next
}

// editable returns a copy that is never nil.
func editable[V any](entries map[string]V) map[string]V {
	if entries == nil {
		return map[string]V{}
	}
	return maps.Clone(entries)
}

// put sets an entry, or removes it.
func put[K comparable, V any](entries map[K]V, name K, entry V, exists bool) {
	if exists {
		entries[name] = entry
	} else {
		delete(entries, name)
	}
}
