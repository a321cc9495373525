package column

import (
	"math"

	"github.com/rowtide/rowtide/internal/change"
)

// units joins the parts of dates, times and intervals, however they were spelled. It keeps the first error.
type units struct{ err error }

func (u *units) fail(err error) {
	if u.err == nil {
		u.err = err
	}
}

func (u *units) within(number, least, most int64) int64 {
	if number < least || number > most {
		u.fail(errRange)
		return least
	}
	return number
}

func (u *units) days(year, month, day int64) int64 {
	const lastYear = 999_999_999 // Of Java's calendar.
	days := change.Days(int(u.within(year, -lastYear, lastYear)), int(u.within(month, 1, 12)), int(u.within(day, 1, 31)))
	if _, _, actual := change.Calendar(days); int64(actual) != day {
		u.fail(errRange)
	}
	return days
}

func (u *units) clock(hour, minute, second, nanos int64) int64 {
	clock := u.within(hour, 0, 24)*change.Hour + u.within(minute, 0, 59)*change.Minute +
		u.within(second, 0, 59)*change.Second + u.microseconds(u.within(nanos, 0, 999_999_999))
	return u.within(clock, 0, change.Day)
}

func (u *units) offset(seconds int64) int64 {
	const widest = 18 * 60 * 60
	return u.within(seconds, -widest, widest)
}

func (u *units) microseconds(nanos int64) int64 {
	microseconds, err := nanosecond.microseconds(nanos)
	u.fail(err)
	return microseconds
}

// duration holds the parts of an interval, each with its own sign.
type duration struct{ years, months, days, hours, minutes, seconds, nanos int64 }

func (u *units) span(d duration) change.Span {
	microseconds := u.add(u.add(u.add(u.microseconds(d.nanos), d.seconds, change.Second), d.minutes, change.Minute),
		d.hours, change.Hour)
	return change.Span{
		Months:       int32(u.within(u.add(d.months, d.years, 12), math.MinInt32, math.MaxInt32)),
		Days:         int32(u.within(d.days, math.MinInt32, math.MaxInt32)),
		Microseconds: microseconds,
	}
}

// add returns sum + count*size, unless that overflows.
func (u *units) add(sum, count, size int64) int64 {
	product := u.within(count, math.MinInt64/size, math.MaxInt64/size) * size
	if (sum+product > sum) != (product > 0) {
		u.fail(errRange)
	}
	return sum + product
}
