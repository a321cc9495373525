// Package convert spells values for the columns of a SQL database, and refuses those that a column would alter.
//
// Every database has types that round, cut or pad without a word. So a value is measured against its column here,
// and the server is trusted only with what it rejects aloud, such as a label that an enum lacks.
package convert

import (
	"errors"
	"fmt"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/spell"
)

// Func appends a present value in the form that its column reads: text, except that binary data is raw outside
// PostgreSQL. An error says why the value does not fit.
type Func func(dst []byte, value change.Value) ([]byte, error)

// Destination is a column, and the settings under which it is written.
type Destination struct {
	schema.Column
	Dialect schema.Dialect
	// Zone is the one whose clock a timestamp without a zone shows.
	Zone *time.Location
}

var errMeaning = errors.New("values of its type have no certain meaning there")

// From returns the conversion of a type's values. Where there is none, it refuses each: a column of NULLs still fits.
func (d Destination) From(from change.Type) Func {
	convert := d.choose(from)
	switch {
	case convert == nil:
		return func(dst []byte, _ change.Value) ([]byte, error) { return dst, errMeaning }
	case d.Dialect == schema.SQLite && d.Base != "text" && d.Base != "blob" && d.Form() != Integer && d.Form() != Real:
		return convert.checked(survivesAffinity)
	default:
		return convert
	}
}

// Takes reports whether there is a conversion of a type's values.
func (d Destination) Takes(from change.Type) bool { return d.choose(from) != nil }

func (d Destination) choose(from change.Type) Func {
	if from.Kind == change.Opaque && d.Dialect == schema.PostgreSQL && !d.Type.Kind.IsText() && d.Type.Length == 0 {
		return spell.Verbatim // It is PostgreSQL's own spelling.
	}
	switch kind := d.Type.Kind; kind {
	case change.Boolean:
		return toBoolean(from)
	case change.Int8, change.Int16, change.Int32, change.Int64:
		return d.toInteger(from)
	case change.Float32, change.Float64:
		return d.toFloat(from)
	case change.Decimal, change.Money:
		return d.toDecimal(from)
	case change.JSON:
		return d.toJSON(from)
	case change.Binary:
		return d.toBinary(from)
	case change.Bits:
		return d.toBits(from)
	case change.Date, change.Timestamp, change.ZonedTimestamp:
		return d.toMoment(from)
	case change.Time, change.ZonedTime:
		return d.toTime(from)
	case change.Interval:
		return d.toInterval(from)
	default:
		if kind.IsText() {
			return d.toText(from)
		}
		return d.toCompound(from)
	}
}

// Form says what a Func's output is, to a driver that cannot leave that to the server.
type Form uint8

// The forms.
const (
	Text Form = iota
	Integer
	Real // It may be spelled NaN, Infinity or -Infinity.
	Decimal
	Raw
)

// Form returns the form of the column's values.
func (d Destination) Form() Form {
	switch d.Type.Kind {
	case change.Boolean, change.Int8, change.Int16, change.Int32, change.Int64:
		return Integer
	case change.Float32, change.Float64:
		return Real
	case change.Decimal, change.Money:
		return Decimal
	case change.Binary, change.Geometry, change.Geography:
		return Raw
	case change.Bits:
		if d.Dialect.IsMySQL() {
			return Integer
		}
	}
	return Text
}

// checked has a conversion's output approved. Nil stays nil.
func (f Func) checked(check func(text []byte) error) Func {
	if f == nil {
		return nil
	}
	return func(dst []byte, value change.Value) ([]byte, error) {
		grown, err := f(dst, value)
		if err != nil {
			return dst, err
		}
		return grown, check(grown[len(dst):])
	}
}

func tooLong(length, limit int, unit string) error {
	return fmt.Errorf("it has %d %s, and there is room for %d", length, unit, limit)
}
