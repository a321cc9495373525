package convert

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// longestName is the most bytes that PostgreSQL's type name keeps.
const longestName = 63

func (d Destination) toText(from change.Type) Func {
	convert := spelling(from)
	if d.Dialect == schema.SQLite {
		return convert
	}
	if d.Dialect == schema.PostgreSQL {
		convert = convert.checked(hasNoNUL)
		if d.Base == "name" {
			d.MaxBytes = longestName
		}
	}
	if d.Type.Length > 0 || d.MaxBytes > 0 {
		convert = convert.checked(d.hasRoom)
	}
	if labels := d.Type.Labels; d.Dialect.IsMySQL() && d.Base == "enum" && len(labels) > 0 {
		// MySQL would take a label in another letter case, or read digits as a label's place.
		convert = convert.checked(func(text []byte) error {
			if !slices.Contains(labels, string(text)) {
				return errors.New("it is not one of the labels")
			}
			return nil
		})
	}
	if d.Fixed {
		return withoutPadding(convert, from.Length, d.Type.Length)
	}
	return convert
}

func hasNoNUL(text []byte) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return errors.New("PostgreSQL's text cannot hold a NUL character")
	}
	return nil
}

func (d Destination) hasRoom(text []byte) error {
	if d.MaxBytes > 0 && int64(len(text)) > d.MaxBytes {
		return tooLong(len(text), int(d.MaxBytes), "bytes")
	}
	if limit := d.Type.Length; limit > 0 && len(text) > limit && utf8.RuneCount(text) > limit {
		return tooLong(utf8.RuneCount(text), limit, "characters")
	}
	return nil
}

// withoutPadding serves a column to which spaces at the end mean nothing. They are taken for padding only if they
// fill one of the widths.
func withoutPadding(convert Func, widths ...int) Func {
	return func(dst []byte, value change.Value) ([]byte, error) {
		grown, err := convert(dst, value)
		if err != nil {
			return dst, err
		}
		text := grown[len(dst):]
		trimmed := bytes.TrimRight(text, " ")
		if len(trimmed) < len(text) && !slices.Contains(widths, utf8.RuneCount(text)) {
			return dst, errors.New("the spaces at its end would be lost")
		}
		return grown[:len(dst)+len(trimmed)], nil
	}
}

func (d Destination) toBinary(from change.Type) Func {
	switch {
	case d.Dialect == schema.SQLite && isText(from.Kind) && d.SQL == "":
		return verbatim
	case !slices.Contains([]change.Kind{change.Binary, change.Bits, change.Geometry, change.Geography}, from.Kind):
		return nil // Text may be base64, hexadecimal or the data itself.
	case d.Dialect == schema.PostgreSQL:
		return spelling(change.Type{Kind: change.Binary})
	case d.Dialect == schema.SQLite:
		return verbatim
	}
	return Func(verbatim).checked(func(data []byte) error {
		for _, limit := range []int{d.Type.Length, int(d.MaxBytes)} {
			if limit > 0 && len(data) > limit {
				return tooLong(len(data), limit, "bytes")
			}
		}
		if d.Fixed && len(data) < d.Type.Length {
			return fmt.Errorf("it would be padded to %d bytes", d.Type.Length)
		}
		return nil
	})
}

func (d Destination) toBits(from change.Type) Func {
	length := d.Type.Length
	switch {
	case from.Kind == change.Boolean && length <= 1:
		return plainNumber(from)
	case from.Kind != change.Bits:
		return nil
	case d.Dialect == schema.SQLite:
		return spelling(from)
	case d.Dialect.IsMySQL():
		return func(dst []byte, value change.Value) ([]byte, error) {
			number := new(big.Int).SetBytes(value.Bytes())
			if number.BitLen() > length {
				return dst, tooLong(number.BitLen(), length, "bits")
			}
			return number.Append(dst, 10), nil
		}
	}
	return spelling(from).checked(func(bits []byte) error {
		if length > 0 && (len(bits) > length || d.Base == "bit" && len(bits) < length) {
			return tooLong(len(bits), length, "bits")
		}
		return nil
	})
}

// toMySQLGeometry moves the spatial reference from inside extended well-known binary to before it.
func toMySQLGeometry(dst []byte, value change.Value) ([]byte, error) {
	const header, referenceSize, hasReference = 5, 4, 0x20
	data := value.Bytes()
	if len(data) < header+referenceSize {
		return dst, errors.New("it is not well-known binary")
	}
	flags := 1 // The type's highest byte.
	if data[0] == 1 {
		flags = header - 1
	}
	dst = append(binary.LittleEndian.AppendUint32(dst, uint32(value.Number)), data[:header]...)
	if data[flags]&hasReference == 0 {
		return append(dst, data[header:]...), nil
	}
	dst[len(dst)-header+flags] &^= hasReference
	return append(dst, data[header+referenceSize:]...), nil
}
