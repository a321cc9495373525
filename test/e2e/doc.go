// Package e2e tests the built binary between real PostgreSQL and Apache Kafka:
// what it delivers, how it survives faults, and what it says when it cannot.
//
// A test that injects a fault also proves that the fault landed where it should.
package e2e
