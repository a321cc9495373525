package javadate

import (
	"strconv"
	"time"
)

// moment is an instant, taken apart.
type moment struct {
	date
	days, clock int64
}

// Append writes an instant, which is in milliseconds since 1970.
func (p Pattern) Append(buffer []byte, millis int64) []byte {
	var m moment
	m.days, m.clock = Split(millis)
	m.date = dateOf(m.days)
	for _, e := range p {
		if e.isNumber() {
			buffer = appendPadded(buffer, m.number(e), e.count)
		} else {
			buffer = append(buffer, m.text(e)...)
		}
	}
	return buffer
}

func appendPadded(buffer []byte, number int64, width int) []byte {
	var space [20]byte
	digits := strconv.AppendInt(space[:0], number, 10)
	for range width - len(digits) {
		buffer = append(buffer, '0')
	}
	return append(buffer, digits...)
}

func (m *moment) number(e element) int64 {
	hour := m.clock / 3_600_000
	switch e.letter {
	case 'y':
		return yearOfEra(m.year, e.count)
	case 'Y':
		return yearOfEra(dateOf(endOfWeek(m.days)).year, e.count)
	case 'M', 'L':
		return m.month
	case 'w':
		return (dayOfYear(endOfWeek(m.days)) + 6) / 7
	case 'W':
		return (endOfWeek(m.days)-date{m.year, m.month, 1}.days())/7 + 1
	case 'D':
		return dayOfYear(m.days)
	case 'd':
		return m.day
	case 'F':
		return (m.day + 6) / 7
	case 'u':
		return int64(weekday(m.days)+6)%7 + 1
	case 'H':
		return hour
	case 'k':
		return (hour+23)%24 + 1
	case 'K':
		return hour % 12
	case 'h':
		return (hour+11)%12 + 1
	case 'm':
		return m.clock / 60_000 % 60
	case 's':
		return m.clock / 1000 % 60
	default:
		return m.clock % 1000
	}
}

func yearOfEra(year int64, count int) int64 {
	if year <= 0 {
		year = 1 - year
	}
	if count == 2 {
		return year % 100
	}
	return year
}

func (m *moment) text(e element) string {
	const shortName = 3
	long := e.count > shortName
	switch e.letter {
	case 'M', 'L':
		name := time.Month(m.month).String()
		return choose(long, name, name[:shortName])
	case 'E':
		name := weekday(m.days).String()
		return choose(long, name, name[:shortName])
	case 'G':
		return choose(m.year > 0, "AD", "BC")
	case 'a':
		return choose(m.clock < DayMillis/2, "AM", "PM")
	case 'z':
		return choose(long, "Coordinated Universal Time", "UTC")
	case 'Z':
		return "+0000"
	case 'X':
		return "Z"
	default:
		return e.literal
	}
}

func choose(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}
