package debezium

import (
	"time"
	_ "time/tzdata" // The machine may have no zone files.

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

// zone converts Debezium's temporal values to a time zone.
type zone struct{ location *time.Location }

func parseZone(text string) (*time.Location, error) {
	const widest = 18 * 60 * 60
	for _, layout := range []string{"-07:00", "-07:00:00"} {
		if parsed, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			if _, offset := parsed.Zone(); offset >= -widest && offset <= widest {
				return time.FixedZone(text, offset), nil
			}
		}
	}
	location, err := time.LoadLocation(text)
	if err != nil || location == time.Local {
		return nil, config.ErrInvalid
	}
	return location, nil
}

// unitsPerSecond holds the schemas of timestamps that have no zone.
var unitsPerSecond = map[string]int64{
	plan.TimestampName:                   1e3,
	plan.DebeziumTime + "Timestamp":      1e3,
	plan.DebeziumTime + "MicroTimestamp": 1e6,
	plan.DebeziumTime + "NanoTimestamp":  1e9,
}

var sourceUnitsPerSecond = map[string]int64{"ts_ms": 1e3, "ts_us": 1e6, "ts_ns": 1e9}

// conversion returns nil for a field that no zone concerns.
func (z zone) conversion(member plan.Member, inRow bool) plan.Func {
	if perSecond, isInstant := sourceUnitsPerSecond[member.Name]; isInstant && !inRow {
		return shift(perSecond, z.offsetAt)
	}
	if perSecond, isLocal := unitsPerSecond[member.Schema.Name]; isLocal {
		return shift(perSecond, func(local int64) int64 { return -z.offsetOfLocal(local) })
	}
	switch member.Schema.Name {
	case plan.DebeziumTime + "ZonedTimestamp":
		// Debezium looks the offset up as though the value's own clock were the zone's.
		return respell("2006-01-02T15:04:05.999999999", func(parsed time.Time) int64 {
			_, own := parsed.Zone()
			return z.offsetOfLocal(parsed.Unix() + int64(own))
		})
	case plan.DebeziumTime + "ZonedTime":
		return respell("15:04:05.999999999", func(time.Time) int64 { return z.offsetAt(time.Now().Unix()) })
	default:
		return nil
	}
}

// shift adds some seconds to a count of units since 1970, unless it stands for an infinity.
func shift(perSecond int64, secondsFor func(seconds int64) int64) plan.Func {
	const infinite = 9_223_000_000_000_000_000
	return func(_ *plan.Env, value change.Value) change.Value {
		if value.Number > infinite || value.Number < -infinite {
			return value
		}
		seconds := value.Number / perSecond
		if value.Number%perSecond < 0 {
			seconds--
		}
		return change.Int(value.Number + secondsFor(seconds)*perSecond)
	}
}

// respell writes the same instant with another offset. Text that it cannot read, such as "infinity", stays.
func respell(clock string, offsetFor func(time.Time) int64) plan.Func {
	layout := clock + "Z07:00"
	return func(env *plan.Env, value change.Value) change.Value {
		parsed, err := time.Parse(layout, string(value.Bytes()))
		if err != nil {
			return value
		}
		offset := offsetFor(parsed)
		text := parsed.UTC().Add(time.Duration(offset)*time.Second).AppendFormat(env.Scratch, clock)
		return env.Keep(appendOffset(text, offset))
	}
}

func appendOffset(text []byte, seconds int64) []byte {
	if seconds == 0 {
		return append(text, 'Z')
	}
	layout := "15:04"
	if seconds%60 != 0 {
		layout = time.TimeOnly
	}
	sign := byte('+')
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	return time.Unix(seconds, 0).UTC().AppendFormat(append(text, sign), layout)
}

func (z zone) offsetAt(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.location).Zone()
	return int64(offset)
}

// offsetOfLocal gives a time that the clocks skip or repeat the offset from before they changed, as Java does.
func (z zone) offsetOfLocal(local int64) int64 {
	const day = 24 * 60 * 60
	before, after := z.offsetAt(local-day), z.offsetAt(local+day)
	if before != after && z.offsetAt(local-before) != before && z.offsetAt(local-after) == after {
		return after
	}
	return before
}
