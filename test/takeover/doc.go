// Package takeover moves a live connector between real Debezium and Rowtide, in
// both directions, with one worker file and one connector config.
package takeover
