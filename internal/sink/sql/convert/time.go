package convert

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

var (
	errFraction = errors.New("its fraction of a second would be rounded")
	errNoMoment = errors.New("it is not a date or a time in ISO 8601, to the microsecond")
)

// The days that MySQL's calendar has.
var firstMySQLDay, lastMySQLDay = change.Days(1, 1, 1), change.Days(9999, 12, 31)

// tick returns the microseconds of the smallest step that the column keeps.
func (d Destination) tick() int64 {
	if d.Dialect == schema.SQLite {
		return 1
	}
	return [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}[min(max(d.Type.Scale, 0), 6)]
}

func (d Destination) toMoment(from change.Type) Func {
	if isText(from.Kind) {
		return d.parsing(parseMoment, d.toMoment, change.Date, change.Timestamp, change.ZonedTimestamp)
	}
	if from.Kind != change.Date && from.Kind != change.Timestamp && from.Kind != change.ZonedTimestamp {
		return nil
	}
	kind, tick, isMySQL := d.Type.Kind, d.tick(), d.Dialect.IsMySQL()
	suffix := [...]string{schema.PostgreSQL: "+00", schema.SQLite: "+00:00"}[d.Dialect]
	if kind != change.ZonedTimestamp {
		suffix = ""
	}
	return func(dst []byte, value change.Value) ([]byte, error) {
		if value.Infinite() {
			if isMySQL {
				return dst, errRange
			}
			return appendInfinity(dst, value.Number > 0), nil
		}
		days, clock, err := d.onClock(from.Kind, value)
		switch {
		case err != nil:
			return dst, err
		case isMySQL && (days < firstMySQLDay || days > lastMySQLDay):
			return dst, errRange
		case kind == change.Date && clock != 0:
			return dst, errors.New("its time of day would be lost")
		case kind == change.Date:
			return appendEra(appendDate(dst, days), days), nil
		case clock%tick != 0:
			return dst, errFraction
		default:
			return appendTimestamp(dst, days, clock, suffix), nil
		}
	}
}

// onClock returns a moment as the column's clock shows it: UTC if the column has a zone, and otherwise d.Zone.
func (d *Destination) onClock(kind change.Kind, value change.Value) (days, clock int64, err error) {
	if days = value.Number; kind != change.Date {
		days, clock = value.Timestamp()
	}
	zoned := kind == change.ZonedTimestamp
	if d.Zone == time.UTC || zoned == (d.Type.Kind == change.ZonedTimestamp) {
		return days, clock, nil
	}
	shown := time.Unix(days*(change.Day/change.Second)+clock/change.Second, 0).UTC()
	_, offset := shown.In(d.Zone).Zone()
	if !zoned {
		local := time.Date(shown.Year(), shown.Month(), shown.Day(), shown.Hour(), shown.Minute(), shown.Second(), 0, d.Zone)
		if local.Hour() != shown.Hour() || local.Minute() != shown.Minute() {
			return 0, 0, fmt.Errorf("the clocks of %s skipped that time", d.Zone)
		}
		offset = int(local.Unix() - shown.Unix())
	}
	moved, clock := change.Int(clock + int64(offset)*change.Second).Timestamp()
	return days + moved, clock, nil
}

func (d Destination) toTime(from change.Type) Func {
	if isText(from.Kind) {
		return d.parsing(parseTime, d.toTime, change.Time, change.ZonedTime)
	}
	if from.Kind != change.ZonedTime && (from.Kind != change.Time || d.Type.Kind != change.Time) {
		return nil
	}
	spell, tick := spelling(change.Type{Kind: d.Type.Kind}), d.tick()
	losesZone := from.Kind != d.Type.Kind
	return func(dst []byte, value change.Value) ([]byte, error) {
		switch {
		case losesZone && value.Offset() != 0:
			return dst, errors.New("its zone would be lost")
		case value.Number%tick != 0:
			return dst, errFraction
		default:
			return spell(dst, value)
		}
	}
}

func (d Destination) toInterval(from change.Type) Func {
	if from.Kind != change.Interval {
		return nil
	}
	// A type such as "interval year to month" drops whatever is finer than its last field.
	tick, keepsDays, months := d.tick(), true, int32(1)
	switch d.SQL[strings.LastIndexByte(d.SQL, ' ')+1:] {
	case "minute":
		tick = change.Minute
	case "hour":
		tick = change.Hour
	case "day":
		tick = change.Infinity
	case "month":
		tick, keepsDays = change.Infinity, false
	case "year":
		tick, keepsDays, months = change.Infinity, false, 12
	}
	return func(dst []byte, value change.Value) ([]byte, error) {
		span := value.Span()
		if !value.Infinite() && (span.Microseconds%tick != 0 || span.Days != 0 && !keepsDays || span.Months%months != 0) {
			return dst, errRounded
		}
		return appendSpan(dst, span), nil
	}
}

// parsing converts text by way of whichever of the kinds it turns out to spell.
func (d Destination) parsing(
	parse func(string) (change.Kind, change.Value, bool), conversion func(change.Type) Func, kinds ...change.Kind,
) Func {
	conversions := map[change.Kind]Func{}
	for _, kind := range kinds {
		conversions[kind] = conversion(change.Type{Kind: kind})
	}
	return func(dst []byte, text change.Value) ([]byte, error) {
		kind, value, valid := parse(string(text.Bytes()))
		if !valid || finerThanMicroseconds(text.Bytes()) {
			return dst, errNoMoment
		}
		if conversions[kind] == nil {
			return dst, fmt.Errorf("it has no zone, which %s needs", d.SQL)
		}
		return conversions[kind](dst, value)
	}
}

func finerThanMicroseconds(text []byte) bool {
	fraction := text[bytes.IndexAny(text, ".,")+1:]
	digits := fraction[:len(fraction)-len(bytes.TrimLeft(fraction, "0123456789"))]
	return len(bytes.TrimRight(digits, "0")) > 6
}

func parseMoment(text string) (change.Kind, change.Value, bool) {
	switch text {
	case "infinity":
		return change.Timestamp, change.Int(change.Infinity), true
	case "-infinity":
		return change.Timestamp, change.Int(change.NegativeInfinity), true
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return change.Date, change.Int(date.UnixMicro() / change.Day), true
	}
	moment, zoned, valid := parseZoned(time.DateTime, strings.Replace(text, "T", " ", 1))
	if zoned {
		return change.ZonedTimestamp, change.Int(moment.UnixMicro()), valid
	}
	return change.Timestamp, change.Int(moment.UnixMicro()), valid
}

func parseTime(text string) (change.Kind, change.Value, bool) {
	moment, zoned, valid := parseZoned(time.TimeOnly, text)
	hour, minute, second := moment.Clock()
	clock := int64(hour*3600+minute*60+second)*change.Second + int64(moment.Nanosecond()/1000)
	if _, offset := moment.Zone(); zoned {
		return change.ZonedTime, change.NewZonedTime(nil, clock, int32(offset)), valid
	}
	return change.Time, change.Int(clock), valid
}

func parseZoned(layout, text string) (moment time.Time, zoned, valid bool) {
	for _, zone := range []string{"Z07:00", "", "Z07"} {
		if moment, err := time.Parse(layout+zone, text); err == nil {
			return moment, zone != "", true
		}
	}
	return time.Time{}, false, false
}

func appendInfinity(dst []byte, positive bool) []byte {
	if !positive {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

// appendDate spells a date whose year counts within its era.
func appendDate(dst []byte, days int64) []byte {
	if days >= firstMySQLDay && days <= lastMySQLDay {
		return change.AppendDate(dst, days)
	}
	year, month, day := change.Calendar(days)
	return fmt.Appendf(dst, "%04d-%02d-%02d", max(year, 1-year), month, day)
}

func appendEra(dst []byte, days int64) []byte {
	if days < firstMySQLDay {
		return append(dst, " BC"...)
	}
	return dst
}

func appendTimestamp(dst []byte, days, clock int64, zone string) []byte {
	dst = change.AppendClock(append(appendDate(dst, days), ' '), clock, 0)
	return appendEra(append(dst, zone...), days)
}

func appendOffset(dst []byte, seconds int32) []byte {
	sign := byte('+')
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	dst = change.AppendClock(append(dst, sign), int64(seconds)*change.Second, 0)
	return bytes.TrimSuffix(bytes.TrimSuffix(dst, []byte(":00")), []byte(":00"))
}

// appendSpan spells an interval as in "1 year -2 days +03:04:05".
func appendSpan(dst []byte, span change.Span) []byte {
	if span == change.Forever || span == change.NegativeForever {
		return appendInfinity(dst, span == change.Forever)
	}
	start, afterNegative := len(dst), false
	begin := func(count int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if afterNegative && count > 0 {
			dst = append(dst, '+')
		}
		afterNegative = count < 0
	}
	units := [...]string{" year", " mon", " day"}
	for i, count := range [...]int32{span.Months / 12, span.Months % 12, span.Days} {
		if count == 0 {
			continue
		}
		begin(int64(count))
		if dst = append(strconv.AppendInt(dst, int64(count), 10), units[i]...); count != 1 {
			dst = append(dst, 's')
		}
	}
	if span.Microseconds == 0 && len(dst) > start {
		return dst
	}
	begin(span.Microseconds)
	if span.Microseconds == change.NegativeInfinity {
		return append(dst, "-2562047788 hours -54.775808 seconds"...) // It has no opposite to spell.
	}
	return appendSignedClock(dst, span.Microseconds)
}

func appendSignedClock(dst []byte, clock int64) []byte {
	if clock < 0 {
		dst, clock = append(dst, '-'), -clock
	}
	return change.AppendClock(dst, clock, 0)
}

// microseconds spells an interval as a count of them, which is how Debezium stores one where no type fits.
func microseconds(dst []byte, interval change.Value) ([]byte, error) {
	span := interval.Span()
	if span.Months != 0 {
		return dst, errors.New("months have no fixed length")
	}
	count := new(big.Int).Mul(big.NewInt(int64(span.Days)), big.NewInt(change.Day))
	return count.Add(count, big.NewInt(span.Microseconds)).Append(dst, 10), nil
}
