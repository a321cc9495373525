//go:build integration

package replica

import (
	"slices"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// eachKind runs a parallel subtest for each kind of target in a sample.
func eachKind(t *testing.T, test func(*testing.T, targets.Kind), except ...targets.Kind) {
	t.Helper()
	t.Parallel()
	kinds := slices.DeleteFunc(slices.Clone(targets.Kinds), func(kind targets.Kind) bool { return slices.Contains(except, kind) })
	for _, kind := range servers.Sample(t, 1, kinds...) {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func mirrored(test func(*testing.T, *replica)) func(*testing.T, targets.Kind) {
	return func(t *testing.T, kind targets.Kind) {
		r, _ := newMirrored(t, kind)
		test(t, r)
	}
}

func relayed(test func(*testing.T, *replica)) func(*testing.T, targets.Kind) {
	return func(t *testing.T, kind targets.Kind) {
		r, _ := newRelayed(t, kind)
		test(t, r)
	}
}

// eachMirror runs a test on targets that are fed directly.
func eachMirror(t *testing.T, test func(*testing.T, *replica), except ...targets.Kind) {
	t.Helper()
	eachKind(t, mirrored(test), except...)
}

// eachReplica runs a test on each route.
func eachReplica(t *testing.T, test func(*testing.T, *replica), except ...targets.Kind) {
	t.Helper()
	t.Parallel()
	t.Run("direct", func(t *testing.T) { eachKind(t, mirrored(test), except...) })
	t.Run("kafka", func(t *testing.T) { eachKind(t, relayed(test), except...) })
}
