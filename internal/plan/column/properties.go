package column

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
)

// Properties declares the properties that fill the settings.
func (s *Settings) Properties() config.Declarations {
	return config.Declarations{s.typeProperties(s.postgresProperties()), s.maskProperties()}
}

// MySQLProperties is Properties for a config whose source is MySQL or MariaDB.
func (s *Settings) MySQLProperties(values config.Values) config.Declarations {
	return config.Declarations{s.typeProperties(s.mySQLProperties()), s.converterProperties(values), s.maskProperties()}
}

func (s *Settings) mySQLProperties() []config.Property {
	return []config.Property{{
		Name: "time.precision.mode", Default: "adaptive_time_microseconds", Importance: config.Medium,
		Value: config.OneOf("adaptive_time_microseconds", "connect", "isostring", "microseconds", "nanoseconds", "structured").
			Into(&s.Time),
		Help: "How dates, times and datetimes appear. The default picks a datetime's unit from its precision, and " +
			"`connect` cuts to milliseconds.",
	}, {
		Name: "bigint.unsigned.handling.mode", Default: "long", Importance: config.Medium,
		Value: config.OneOf("long", "precise").Into(&s.UnsignedBigint),
		Help:  "Whether a `BIGINT UNSIGNED` appears as a 64-bit integer, which carries only half of its range, or as a decimal.",
	}, {
		Name: "enable.time.adjuster", Default: "true", Value: config.Bool.Into(&s.AdjustYears),
		Help: "Whether events show a year below 100 as one from 1970 to 2069.",
	}}
}

func (s *Settings) postgresProperties() []config.Property {
	defaults := Defaults()
	return []config.Property{{
		Name: "time.precision.mode", Default: defaults.Time, Importance: config.Medium,
		Value: config.OneOf("adaptive", "adaptive_time_microseconds", "connect", "isostring", "microseconds",
			"nanoseconds", "structured").Into(&s.Time),
		Help: "How dates, times and timestamps appear. `adaptive` picks the unit from the column's precision, and " +
			"`connect` cuts to milliseconds.",
	}, {
		Name: "interval.handling.mode", Default: defaults.Interval,
		Value: config.OneOf("numeric", "string").Into(&s.Interval),
		Help:  "Whether an interval appears as approximate microseconds or as exact ISO 8601 text.",
	}, {
		Name: "hstore.handling.mode", Default: defaults.Hstore,
		Value: config.OneOf("json", "map").Into(&s.Hstore),
		Help:  "Whether an hstore appears as JSON text or as a map.",
	}, {
		Name: "money.fraction.digits", Default: strconv.Itoa(defaults.MoneyScale),
		Value: config.Between(0, 18).Into(&s.MoneyScale),
		Help:  "The scale of money columns.",
	}, {
		Name: "converters", Value: config.Refused(config.TypeString),
		Help: noJava + " The `*.handling.mode` properties and `time.precision.mode` cover the usual needs.",
	}}
}

// typeProperties joins a source's own properties to those of all.
func (s *Settings) typeProperties(own []config.Property) config.Group {
	defaults := Defaults()
	return config.Group{Title: "Column types", Properties: append(own, []config.Property{{
		Name: "decimal.handling.mode", Default: defaults.Decimal, Importance: config.Medium,
		Value: config.OneOf("precise", "double", "string").Into(&s.Decimal),
		Help:  "How decimal and money columns appear. Only `double` can lose digits.",
	}, {
		Name: "binary.handling.mode", Default: defaults.Binary,
		Value: config.OneOf("bytes", "base64", "base64-url-safe", "hex").Into(&s.Binary),
		Help:  "Whether binary columns appear as bytes or as encoded text.",
	}, PlaceholderProperty(&s.Placeholder,
		"Stands for a large value that an update left unchanged, and that the log therefore lacks.",
	), {
		Name: "event.converting.failure.handling.mode", Default: defaults.OnFailure,
		Value: config.OneOf("fail", "warn", "skip").Into(&s.OnFailure),
		Help: "What a value that its type cannot carry does: stop the connector, or become null with or without a " +
			"warning. Debezium's default is `warn`.",
	}, {
		Name: "column.propagate.source.type", Value: config.Patterns.Into(&s.PropagateColumns),
		Help: "Adds the declared type, length and scale to the schemas of these columns, matched as `schema.table.column`.",
	}, {
		Name: "datatype.propagate.source.type", Value: config.Patterns.Into(&s.PropagateTypes),
		Help: "Does the same for the columns of these types, matched as `schema.table.type`.",
	}}...)}
}

// PlaceholderProperty declares unavailable.value.placeholder, on which a source and its sinks must agree.
func PlaceholderProperty(into *[]byte, help string) config.Property {
	parser := config.NewParser(config.TypeString, "text, or hex: and pairs of hexadecimal digits", parsePlaceholder)
	return config.Property{
		Name: "unavailable.value.placeholder", OldNames: []string{"toasted.value.placeholder"},
		Default: string(Defaults().Placeholder), Value: parser.OrEmpty().Into(into), Help: help,
	}
}

func parsePlaceholder(text string) ([]byte, error) {
	if digits, found := strings.CutPrefix(text, "hex:"); found {
		return hex.DecodeString(digits)
	}
	return []byte(text), nil
}

func (s *Settings) maskProperties() config.Group {
	return config.Group{Title: "Masks", Properties: []config.Property{{
		Name: "column.truncate.to.<length>.chars", Value: lengthRules(&s.Truncations),
		Help: "Cuts the values of these columns, matched as `schema.table.column`, to a length.",
	}, {
		Name: "column.mask.with.<length>.chars", Value: lengthRules(&s.Masks),
		Help: "Replaces the values of these columns with that many asterisks.",
	}, {
		Name: "column.mask.hash.v2.<algorithm>.with.salt.<salt>", Value: s.hashRules(true),
		Help: "Replaces the values of these columns with the salted hash of their text. " +
			"The algorithm is Java's name for a digest, such as `SHA-256`.",
	}, {
		Name: "column.mask.hash.<algorithm>.with.salt.<salt>", Value: s.hashRules(false),
		Help: "Does the same with Java's serialization of the text, as Debezium's first version of it does.",
	}, {
		// A mask that was passed over with a mere warning would publish what it was meant to hide.
		Name: "column.mask.<other>", Value: config.Refused(config.TypeString),
		Help: "A mask is named `column.mask.with.<length>.chars` or `column.mask.hash.v2.<algorithm>.with.salt.<salt>`.",
	}}}
}

func lengthRules(rules *[]LengthRule) config.Value {
	const longest = 1 << 24
	return config.Patterns.Each(func(parts []string, columns pattern.List) error {
		length, err := strconv.Atoi(parts[0])
		if err != nil || length < 0 || length > longest {
			return fmt.Errorf("the length in the name must be a whole number from 0 to %d", longest)
		}
		*rules = append(*rules, LengthRule{Length: length, Columns: columns})
		return nil
	})
}

func (s *Settings) hashRules(v2 bool) config.Value {
	return config.Patterns.Each(func(parts []string, columns pattern.List) error {
		s.Hashes = append(s.Hashes, HashRule{Algorithm: parts[0], Salt: parts[1], V2: v2, Columns: columns})
		_, err := findDigest(parts[0])
		return err
	})
}
