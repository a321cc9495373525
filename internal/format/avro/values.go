package avro

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/plan"
)

var largest = map[plan.Type]int64{
	plan.Int8: math.MaxInt8, plan.Int16: math.MaxInt16, plan.Int32: math.MaxInt32, plan.Int64: math.MaxInt64,
}

func scalarReader(s *schema, connect *plan.Schema) read {
	switch s.kind {
	case booleanKind:
		return readBoolean
	case intKind, longKind:
		return integerReader(largest[connect.Type])
	case floatKind:
		return func(in *input, into []change.Value) {
			into[0] = change.Float(float64(math.Float32frombits(uint32(in.word(4)))))
		}
	case doubleKind:
		return func(in *input, into []change.Value) { into[0] = change.Float(math.Float64frombits(in.word(8))) }
	case stringKind:
		return readString
	case enumKind:
		return enumReader(s.symbols)
	case fixedKind:
		return bytesReader(connect, func(*input) int64 { return int64(s.size) })
	default:
		return bytesReader(connect, (*input).long)
	}
}

func readBoolean(in *input, into []change.Value) {
	truth := in.word(1)
	if truth > 1 {
		in.fail(errors.New("it is neither true nor false"))
	}
	into[0] = change.Bool(truth == 1)
}

func integerReader(most int64) read {
	return func(in *input, into []change.Value) {
		number := in.long()
		if number > most || number < -most-1 {
			in.fail(errors.New("the number does not fit its type"))
		}
		into[0] = change.Int(number)
	}
}

func readString(in *input, into []change.Value) {
	text := in.take(in.long())
	if !utf8.Valid(text) {
		in.fail(errors.New("it is not text in UTF-8"))
	}
	into[0] = change.Bytes(text)
}

func enumReader(symbols []string) read {
	values := make([]change.Value, len(symbols))
	for i, symbol := range symbols {
		values[i] = change.String(symbol)
	}
	return func(in *input, into []change.Value) {
		if index := in.index(len(values)); in.err == nil {
			into[0] = values[index]
		}
	}
}

func bytesReader(connect *plan.Schema, size func(*input) int64) read {
	decimal := connect.Name == plan.DecimalName
	return func(in *input, into []change.Value) {
		data := in.take(size(in))
		if decimal {
			if err := format.CheckUnscaled(data); err != nil {
				in.fail(err)
			}
		}
		into[0] = change.Bytes(data)
	}
}

// optionalReader reads a union in which one branch is not null. The cells that stand for null may be nil.
func optionalReader(present read, branch, branches int, null []change.Value) read {
	return func(in *input, into []change.Value) {
		if in.index(branches) == branch {
			present(in, into)
		} else {
			copy(into, null)
		}
	}
}

// placed reads a field of a struct.
type placed struct {
	name string
	read read
	cell int
}

// unionReader takes nil for the branch that is null.
func unionReader(branches []*placed) read {
	return func(in *input, into []change.Value) {
		if branch := branches[in.index(len(branches))]; branch != nil {
			into[0] = change.Bool(true)
			branch.read(in, into[branch.cell:])
		}
	}
}

func recordReader(fields []*placed) read {
	return func(in *input, into []change.Value) {
		into[0] = change.Bool(true)
		for _, field := range fields {
			if field.read(in, into[field.cell:]); in.err != nil {
				in.err = fmt.Errorf("field %q: %w", field.name, in.err)
				return
			}
		}
	}
}

// listReader reads an array or a map.
type listReader struct {
	// parts reads an array's item, or a map's key and value.
	parts []*reader
	item  []change.Value
	list  []byte
}

func (l *listReader) read(in *input, into []change.Value) {
	l.list = l.list[:0]
	for count := in.long(); count != 0; count = in.long() {
		if count < 0 {
			count = -count
			in.long() // The block's size, for a reader that skips it.
		}
		for ; count != 0 && in.err == nil; count-- {
			for _, part := range l.parts {
				l.add(in, part)
			}
		}
	}
	into[0] = in.cells.Keep(append(in.cells.Scratch, l.list...))
	if cap(l.list) > format.KeptListSize {
		l.list = nil
	}
}

func (l *listReader) add(in *input, part *reader) {
	l.item = slices.Grow(l.item[:0], part.width)[:part.width]
	part.read(in, l.item)
	before := len(l.list)
	l.list = in.cells.AppendItem(l.list, l.item)
	clear(l.item)
	if in.allowance -= len(l.list) - before; in.allowance < 0 {
		in.fail(format.ErrGrowth)
	}
}
