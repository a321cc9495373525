package change

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTimestampsAreSpelledAsByPackageTime(t *testing.T) {
	first, last := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	layouts := map[int]string{0: "2006-01-02T15:04:05.999999", 6: "2006-01-02T15:04:05.000000"}
	rapid.Check(t, func(t *rapid.T) {
		microseconds := rapid.Int64Range(first.UnixMicro(), last.UnixMicro()).Draw(t, "microseconds")
		for digits, layout := range layouts {
			want := time.UnixMicro(microseconds).UTC().Format(layout)
			if got := AppendTimestamp(nil, Int(microseconds), digits); string(got) != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}

func TestTimestampsPastTheRangeOf64BitsKeepTheirValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		days := lastDay + rapid.Int64Range(-3, 11000).Draw(t, "days")
		clock := rapid.Int64Range(0, Day-1).Draw(t, "clock")
		value := NewTimestamp(days, clock)
		if gotDays, gotClock := value.Timestamp(); gotDays != days || gotClock != clock || value.Infinite() {
			t.Fatalf("got day %d at %d, want day %d at %d", gotDays, gotClock, days, clock)
		}
	})
}

func TestMessagesShortenLongValues(t *testing.T) {
	numbers := make([]Value, 1000)
	for i := range numbers {
		numbers[i] = Int(7)
	}
	for want, got := range map[string]string{
		`"` + strings.Repeat("é", 79) + "...":    Type{Kind: Text}.Format(String(strings.Repeat("é", 1000))),
		"{" + strings.Repeat("7, ", 26) + "7...": Type{Kind: Array, Element: &Type{Kind: Int32}}.Format(List(numbers...)),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
