package cluster

import "bytes"

// secretRecords gives the start of a key, and something that the value then has, for each record of a cluster's state that may
// hold a password. A trace may quote one.
var secretRecords = [...]struct{ key, value []byte }{
	{keyOfKind(connectorKind), []byte(`"version"`)},
	{keyOfKind(secretKind), []byte(`"version"`)},
	{keyOfKind(holdingKind), []byte(`"holding"`)},
	// Kafka Connect's.
	{[]byte("connector-"), []byte(`"properties"`)},
	{[]byte("task-"), []byte(`"task.class"`)},
	{[]byte("task-"), []byte(`"connector.class"`)},
	{[]byte("task-"), []byte(`{"properties":{`)},
	{[]byte("session-key"), []byte(`"algorithm"`)},
	{[]byte("status-connector-"), []byte(`"trace"`)},
	{[]byte("status-task-"), []byte(`"trace"`)},
}

func keyOfKind(of kind) []byte { return []byte(`{"kind":"` + of + `"`) }

// MayHoldSecret recognises the records in which workers, Rowtide's or Kafka Connect's, keep passwords. It goes by the record
// alone, since another cluster's topic, or a mirror's copy of one, may have any name.
func MayHoldSecret(key, value []byte) bool {
	for _, secret := range secretRecords {
		if bytes.HasPrefix(key, secret.key) && bytes.Contains(value, secret.value) {
			return true
		}
	}
	return false
}
