package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
)

// toCompound converts to arrays, maps, vectors and shapes.
func (d Destination) toCompound(from change.Type) Func {
	isList := from.Kind == change.Array || from.Kind == change.Vector
	switch kind := d.Type.Kind; {
	case d.Form() == Raw && (from.Kind == change.Geometry || from.Kind == change.Geography):
		return [...]Func{
			schema.PostgreSQL: spelling(from), schema.MySQL: toMySQLGeometry, schema.MariaDB: toMySQLGeometry, schema.SQLite: verbatim,
		}[d.Dialect]
	case d.Form() == Raw && from.Kind == change.Point && d.Dialect.IsMySQL():
		return toMySQLPoint
	case d.Dialect != schema.PostgreSQL:
		return nil
	case kind == change.Array && isList:
		return arrayOf(d.element().From(*from.Element), d.Type.Element.Kind)
	case kind == change.Vector && isList:
		return vectorOf(d.element().From(*from.Element))
	case kind == change.Map && isText(from.Kind):
		return objectToHstore
	case kind == from.Kind:
		return spelling(from)
	default:
		return nil
	}
}

// element describes the items of a PostgreSQL array or vector.
func (d Destination) element() Destination {
	d.Type, d.Base, d.SQL = *d.Type.Element, strings.TrimPrefix(d.Base, "_"), strings.TrimSuffix(d.SQL, "[]")
	return d
}

// nesting says how a list of one or more dimensions is punctuated.
type nesting struct {
	open, separator, close byte
	null                   string
	item                   Func
}

func (n nesting) append(dst []byte, array change.Value) ([]byte, error) {
	// A run is how many items one list holds at each depth below the outermost.
	var runs []int64
	for _, bounds := range slices.Backward(boundsOf(array)[min(array.Number, 1):]) {
		runs = append(runs, bounds[1]-bounds[0]+1)
		if last := len(runs) - 1; last > 0 {
			runs[last] *= runs[last-1]
		}
	}
	mark := func(index int64, with byte) {
		for _, run := range runs {
			if index%run == 0 {
				dst = append(dst, with)
			}
		}
	}
	dst = append(dst, n.open)
	for list, index := array.Elements(), int64(0); len(list) > 0; index++ {
		if index > 0 {
			dst = append(dst, n.separator)
		}
		mark(index, n.open)
		var item change.Value
		var err error
		if item, list = change.CutItem(list); item.State != change.Present {
			dst = append(dst, n.null...)
		} else if dst, err = n.item(dst, item); err != nil {
			return dst, fmt.Errorf("in item %d, %w", index+1, err)
		}
		mark(index+1, n.close)
	}
	return append(dst, n.close), nil
}

// boundsOf returns the lower and upper bound of each dimension, if an array states them.
func boundsOf(array change.Value) [][2]int64 {
	bounds, list := make([][2]int64, array.Number), array.Bytes()
	for i := range 2 * len(bounds) {
		var bound change.Value
		bound, list = change.CutItem(list)
		bounds[i/2][i%2] = bound.Number
	}
	return bounds
}

func vectorOf(element Func) Func { return nesting{'[', ',', ']', "NULL", element}.append }

func arrayOf(element Func, kind change.Kind) Func {
	separator := byte(',')
	if kind == change.Box {
		separator = ';'
	}
	special := "{}\"\\ \t\n\r\v\f" + string(separator)
	items := nesting{'{', separator, '}', "NULL", func(dst []byte, value change.Value) ([]byte, error) {
		grown, err := element(dst, value)
		if err != nil {
			return dst, err
		}
		if text := grown[len(dst):]; len(text) == 0 || bytes.ContainsAny(text, special) || bytes.EqualFold(text, []byte("NULL")) {
			return appendQuoted(dst, bytes.Clone(text)), nil
		}
		return grown, nil
	}}
	return func(dst []byte, array change.Value) ([]byte, error) {
		if all := boundsOf(array); slices.ContainsFunc(all, func(bounds [2]int64) bool { return bounds[0] != 1 }) {
			for _, bounds := range all {
				dst = fmt.Appendf(dst, "[%d:%d]", bounds[0], bounds[1])
			}
			dst = append(dst, '=')
		}
		return items.append(dst, array)
	}
}

// objectToHstore reads the JSON as which a topic carries an hstore.
func objectToHstore(dst []byte, text change.Value) ([]byte, error) {
	var object map[string]*string
	if json.Unmarshal(text.Bytes(), &object) != nil || object == nil {
		return dst, errors.New("it is not a JSON object of strings")
	}
	var list []byte
	for _, key := range slices.Sorted(maps.Keys(object)) {
		var value change.Value
		if object[key] != nil {
			value = change.String(*object[key])
		}
		list = change.AppendItem(change.AppendItem(list, change.String(key)), value)
	}
	return appendHstore(dst, list), nil
}
