//go:build !integration

package kafka_test

import "testing"

// cluster returns the address of a fake cluster. With the integration tag, the same tests run on Apache Kafka.
func cluster(t *testing.T) string {
	t.Helper()
	return fakeCluster(t).ListenAddrs()[0]
}
