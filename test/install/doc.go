// Package install tests the ways in which Rowtide is installed: its archives, `go install`, and the Compose stack's files.
package install
