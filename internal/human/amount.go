package human

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

const day = 24 * time.Hour

// Count writes a number as in "1,200".
func Count(count int64) string { return humanize.Comma(count) }

// Bytes writes a size as in "1.5 GiB".
func Bytes(size int64) string {
	if size < 0 {
		return "-" + humanize.IBytes(uint64(-size))
	}
	return humanize.IBytes(uint64(size))
}

// Duration writes the two largest units, as in "250ms", "4.2s", "1m30s" and "3d4h". A negative one counts as none.
func Duration(span time.Duration) string {
	switch {
	case span < time.Second:
		return fmt.Sprintf("%dms", max(span.Milliseconds(), 0))
	case span < 10*time.Second:
		return span.Truncate(time.Second / 10).String()
	case span < time.Hour:
		return span.Truncate(time.Second).String()
	case span < day:
		return fmt.Sprintf("%dh%dm", span/time.Hour, span%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%dh", span/day, span%day/time.Hour)
	}
}

// Millis is Duration for the API's milliseconds.
func Millis(count int64) string {
	const most = int64(200 * 365 * day / time.Millisecond) // Within what a Duration holds.
	return Duration(time.Duration(min(count, most)) * time.Millisecond)
}
