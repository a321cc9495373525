package change

import (
	"strconv"
	"time"
)

// The calendar is the Gregorian one, carried back without a break. Its year 0 is 1 BC.

const secondsPerDay = Day / Second

// Days counts the days from the start of 1970 to a date.
func Days(year, month, day int) int64 {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

// Calendar is the inverse of Days.
func Calendar(days int64) (year, month, day int) {
	year, named, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	return year, int(named), day
}

// AppendDate spells a date as ISO 8601 does. A year outside 0 to 9999 has a sign.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Calendar(days)
	switch {
	case year < 0:
		dst, year = append(dst, '-'), -year
	case year > 9999:
		dst = append(dst, '+')
	}
	dst = appendPair(appendLeading(dst, int64(year/100)), year%100)
	return appendPair(append(appendPair(append(dst, '-'), month), '-'), day)
}

// AppendClock spells a time of day as ISO 8601 does, with at least the given digits after the point.
func AppendClock(dst []byte, clock int64, digits int) []byte {
	dst = append(appendLeading(dst, clock/Hour), ':')
	dst = append(appendPair(dst, int(clock/Minute%60)), ':')
	return appendFraction(appendPair(dst, int(clock/Second%60)), int(clock%Second), digits)
}

// AppendTimestamp spells a timestamp as ISO 8601 does, with no zone and at least the given digits after the point.
func AppendTimestamp(dst []byte, timestamp Value, digits int) []byte {
	days, clock := timestamp.Timestamp()
	return AppendClock(append(AppendDate(dst, days), 'T'), clock, digits)
}

// AppendSpan spells a span as an ISO 8601 duration that has every part, such as P1Y2M0DT0H-5M-6.78S.
func AppendSpan(dst []byte, span Span) []byte {
	dst = append(strconv.AppendInt(append(dst, 'P'), int64(span.Months/12), 10), 'Y')
	dst = append(strconv.AppendInt(dst, int64(span.Months%12), 10), 'M')
	dst = append(strconv.AppendInt(dst, int64(span.Days), 10), 'D', 'T')
	dst = append(strconv.AppendInt(dst, span.Microseconds/Hour, 10), 'H')
	dst = append(strconv.AppendInt(dst, span.Microseconds/Minute%60, 10), 'M')
	rest := span.Microseconds % Minute
	if rest < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	return append(appendFraction(strconv.AppendInt(dst, rest/Second, 10), int(rest%Second), 0), 'S')
}

func appendFraction(dst []byte, microseconds, digits int) []byte {
	point := len(dst)
	dst = appendPair(append(dst, '.'), microseconds/10000)
	dst = appendPair(appendPair(dst, microseconds/100%100), microseconds%100)
	for len(dst) > point+1+digits && dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	if len(dst) == point+1 {
		return dst[:point]
	}
	return dst
}

// appendLeading appends two digits or more.
func appendLeading(dst []byte, number int64) []byte {
	if number < 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, number, 10)
}

func appendPair(dst []byte, number int) []byte {
	return append(dst, byte('0'+number/10), byte('0'+number%10))
}
