package javadate

import "time"

// DayMillis is the length of a day.
const DayMillis = 24 * 60 * 60 * 1000

const (
	// firstGregorianDay is 15 October 1582, in days since 1970.
	firstGregorianDay = -141427
	// julianMarch is 1 March of the Julian year 0, which starts a cycle of four years that ends in a leap day.
	julianMarch = -719470
	cycleDays   = 4*365 + 1
)

// Split divides an instant into days since 1970, and milliseconds since midnight.
func Split(millis int64) (days, clock int64) { return floorDivide(millis, DayMillis) }

func floorDivide(number, by int64) (quotient, remainder int64) {
	quotient, remainder = number/by, number%by
	if remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}

// date has a year 0, which is 1 BC.
type date struct{ year, month, day int64 }

func dateOf(days int64) date {
	if days >= firstGregorianDay {
		year, month, day := time.Unix(days*(DayMillis/1000), 0).UTC().Date()
		return date{int64(year), int64(month), int64(day)}
	}
	cycles, rest := floorDivide(days-julianMarch, cycleDays)
	years := min(rest/365, 3)
	rest -= years * 365
	months := (5*rest + 2) / 153 // From March on, five months have 153 days.
	carry, month := floorDivide(months+2, 12)
	return date{4*cycles + years + carry, month + 1, rest - (153*months+2)/5 + 1}
}

// days takes a month or a day out of range as running on into its neighbours.
func (d date) days() int64 {
	gregorian := time.Date(int(d.year), time.Month(d.month), int(d.day), 0, 0, 0, 0, time.UTC).Unix() / (DayMillis / 1000)
	if gregorian >= firstGregorianDay {
		return gregorian
	}
	carry, months := floorDivide(d.month-3, 12)
	cycles, years := floorDivide(d.year+carry, 4)
	return julianMarch + cycles*cycleDays + years*365 + (153*months+2)/5 + d.day - 1
}

func weekday(days int64) time.Weekday {
	_, day := floorDivide(days+int64(time.Thursday), 7)
	return time.Weekday(day)
}

// dayOfYear counts from 1.
func dayOfYear(days int64) int64 { return days - date{dateOf(days).year, 1, 1}.days() + 1 }

// endOfWeek is the Saturday, whose year is that of the whole week.
func endOfWeek(days int64) int64 { return days + int64(time.Saturday-weekday(days)) }
