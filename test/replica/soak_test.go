//go:build integration && soak

package replica

import "testing"

func TestSoakMirrorKilledUnderWrites(t *testing.T) {
	eachMirror(t, func(t *testing.T, r *replica) { killUnderWrites(t, r, 100) })
}
