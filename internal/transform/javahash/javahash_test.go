package javahash

import (
	"testing"

	"github.com/rowtide/rowtide/internal/change"
)

// The numbers were printed by Java 17 with Debezium's own classes.

func TestTextHashesAsInDebezium(t *testing.T) {
	for text, want := range map[string][2]int32{
		"Zoë 😀":            {-1607028339, 2131240617},
		"":                 {0, 89125410},
		"sixteen bytes ok": {-83665259, -60060221},
		"a name of more than sixteen bytes: éééé": {892108422, 1196776094},
	} {
		if got := [2]int32{String([]byte(text)), Murmur([]byte(text))}; got != want {
			t.Errorf("%q gave %d, want %d", text, got, want)
		}
	}
}

func TestOtherValuesHashAsInDebezium(t *testing.T) {
	for _, c := range []struct{ got, hash, murmur int32 }{
		{Long(-7), 6, -1186792804},
		{Long(5000000000), 705032705, -716149582},
		{Double(-0.1), 639631363, -1081819454},
		{Float(0.1), 1036831949, 1362821355},
		{Decimal(change.AppendUnscaled(nil, -12345678901234567), 2), 190563157, -1851641912},
		{Buffer([]byte{1, 0xfe, 3}), 32613, -1459025727},
	} {
		if murmur := MurmurOfHash(c.got); c.got != c.hash || murmur != c.murmur {
			t.Errorf("got %d and %d, want %d and %d", c.got, murmur, c.hash, c.murmur)
		}
	}
}
