package servers

import (
	"hash/crc32"
	"maps"
	"slices"
	"testing"
)

// soaking is set by the build tag soak.
var soaking bool

// Sample returns the choices, such as kinds of server, that a test is to run on. A soak takes them all. Any other run takes a
// few, picked by the test's name, so that they never vary and a suite's tests share the choices out.
func Sample[T any](t testing.TB, count int, choices ...T) []T {
	if soaking || count >= len(choices) {
		return choices
	}
	first := int(crc32.ChecksumIEEE([]byte(t.Name())) % uint32(len(choices)))
	return slices.Concat(choices[first:], choices[:first])[:count]
}

// SampleKeys is Sample for the names of some choices.
func SampleKeys[T any](t testing.TB, count int, choices map[string]T) []string {
	return Sample(t, count, slices.Sorted(maps.Keys(choices))...)
}
