package column

import (
	"log/slog"

	"github.com/rowtide/rowtide/internal/pattern"
)

// Settings holds the properties that change how columns appear. The zero Settings is not valid: see Defaults.
// Enumerated values are in lower case.
type Settings struct {
	// Decimal is decimal.handling.mode: precise, double or string.
	Decimal string
	// Binary is binary.handling.mode: bytes, base64, base64-url-safe or hex.
	Binary string
	// Time is time.precision.mode: adaptive, adaptive_time_microseconds, connect, isostring, microseconds,
	// nanoseconds or structured.
	Time string
	// Interval is interval.handling.mode: numeric or string.
	Interval string
	// Hstore is hstore.handling.mode: json or map.
	Hstore string
	// MoneyScale is money.fraction.digits.
	MoneyScale int
	// Placeholder is unavailable.value.placeholder, with a "hex:" value already decoded.
	Placeholder []byte
	// OnFailure is event.converting.failure.handling.mode: fail, warn or skip.
	OnFailure string

	// UnsignedBigint is bigint.unsigned.handling.mode: long or precise.
	UnsignedBigint string
	// AdjustYears is enable.time.adjuster.
	AdjustYears bool
	converters  []converter

	// Truncations holds each column.truncate.to.N.chars.
	Truncations []LengthRule
	// Masks holds each column.mask.with.N.chars.
	Masks []LengthRule
	// Hashes holds each column.mask.hash.ALGORITHM.with.salt.SALT and column.mask.hash.v2.ALGORITHM.with.salt.SALT.
	Hashes []HashRule

	// PropagateColumns is column.propagate.source.type.
	PropagateColumns pattern.List
	// PropagateTypes is datatype.propagate.source.type.
	PropagateTypes pattern.List

	// Log takes warnings. Nil means the default logger.
	Log *slog.Logger
}

// LengthRule is a property that has a length in its name and columns as its value.
type LengthRule struct {
	Length  int
	Columns pattern.List
}

// HashRule is a property that replaces the values of columns with their salted hashes.
type HashRule struct {
	// Algorithm is Java's name for a message digest.
	Algorithm string
	Salt      string
	// V2 hashes the text itself, rather than Java's serialization of it.
	V2      bool
	Columns pattern.List
}

// Defaults returns the settings of a config that says nothing.
func Defaults() Settings {
	return Settings{
		Decimal:     "precise",
		Binary:      "bytes",
		Time:        "adaptive",
		Interval:    "numeric",
		Hstore:      "json",
		MoneyScale:  2,
		Placeholder: []byte("__debezium_unavailable_value"),
		OnFailure:   "fail",
	}
}
