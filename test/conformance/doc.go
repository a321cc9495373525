// Package conformance compares Rowtide with recordings of Debezium on Kafka
// Connect: the bytes on the topics, and the replies of the REST API.
//
// Each folder in testdata is a case; docs/testing.md describes the format.
package conformance
