package pgvalue

import "github.com/rowtide/rowtide/internal/change"

// lastYear is the last year of PostgreSQL's dates.
const lastYear = 5874897

func decodeDate(text, scratch []byte) (change.Value, []byte, error) {
	if value, infinite := infinity(text); infinite {
		return value, scratch, nil
	}
	s := scanner{rest: text}
	days, _ := s.moment()
	return change.Int(days), scratch, s.finish()
}

func decodeTimestamp(text, scratch []byte) (change.Value, []byte, error) {
	if value, infinite := infinity(text); infinite {
		return value, scratch, nil
	}
	s := scanner{rest: text}
	return change.NewTimestamp(s.moment()), scratch, s.finish()
}

func decodeTime(text, scratch []byte) (change.Value, []byte, error) {
	s := scanner{rest: text}
	return change.Int(s.timeOfDay()), scratch, s.finish()
}

func decodeZonedTime(text, scratch []byte) (change.Value, []byte, error) {
	s := scanner{rest: text}
	value := change.NewZonedTime(scratch, s.timeOfDay(), s.offset())
	return value, value.Bytes(), s.finish()
}

func infinity(text []byte) (value change.Value, infinite bool) {
	switch string(text) {
	case "infinity":
		return change.Int(change.Infinity), true
	case "-infinity":
		return change.Int(change.NegativeInfinity), true
	default:
		return change.Value{}, false
	}
}

// moment reads a date, then perhaps a time, UTC's offset and an era: 0044-03-15 12:00:00.5+00 BC.
func (s *scanner) moment() (days, clock int64) {
	year := s.natural()
	month, day := s.pair('-'), s.pair('-')
	s.require(year <= lastYear)
	if string(s.rest) != " BC" && s.skip(" ") {
		clock = s.timeOfDay()
		s.skip("+00")
	}
	if s.skip(" BC") {
		year = 1 - year
	}
	return change.Days(int(year), int(month), int(day)), clock
}

func (s *scanner) timeOfDay() int64 {
	clock := s.clock(s.natural())
	s.require(clock >= 0 && clock <= change.Day)
	return clock
}

// clock reads the minutes and seconds that follow a count of hours, and returns their sum in microseconds.
func (s *scanner) clock(hours int64) int64 {
	clock := hours*change.Hour + s.pair(':')*change.Minute + s.pair(':')*change.Second
	if !s.skip(".") {
		return clock
	}
	fraction, count := s.digits()
	s.require(count <= mostDigits)
	for ; count < mostDigits; count++ {
		fraction *= 10
	}
	return clock + int64(fraction)
}

// offset reads a zone as seconds east of UTC: +05, -03:30 or +05:30:15.
func (s *scanner) offset() int32 {
	sign, direction := byte('+'), int64(1)
	if len(s.rest) > 0 && s.rest[0] == '-' {
		sign, direction = '-', -1
	}
	seconds := s.pair(sign) * 3600
	for unit := int64(60); unit > 0 && len(s.rest) > 0; unit /= 60 {
		seconds += s.pair(':') * unit
	}
	return int32(direction * seconds)
}

// pair reads a separator and two digits.
func (s *scanner) pair(separator byte) int64 {
	text := s.rest
	if len(text) < 3 || text[0] != separator || text[1]-'0' > 9 || text[2]-'0' > 9 {
		s.fail()
		return 0
	}
	s.rest = text[3:]
	return int64((text[1]-'0')*10 + text[2] - '0')
}

// decodeInterval reads parts that each have their own sign: -1 years -2 mons +3 days -04:05:06.5.
func decodeInterval(text, scratch []byte) (change.Value, []byte, error) {
	s := scanner{rest: text}
	var span change.Span
	switch {
	case s.skip("infinity"):
		span = change.Forever
	case s.skip("-infinity"):
		span = change.NegativeForever
	default:
		for more := true; more; more = s.skip(" ") {
			s.addPart(&span)
		}
	}
	value := change.NewInterval(scratch, span)
	return value, value.Bytes(), s.finish()
}

func (s *scanner) addPart(span *change.Span) {
	sign := int64(1)
	if !s.skip("+") && s.skip("-") {
		sign = -1
	}
	count := s.natural()
	switch {
	case s.skip(" year"):
		span.Months += int32(sign * count * 12)
	case s.skip(" mon"):
		span.Months += int32(sign * count)
	case s.skip(" day"):
		span.Days = int32(sign * count)
	default:
		span.Microseconds = sign * s.clock(count)
	}
	s.skip("s")
}
