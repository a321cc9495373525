// Package document expands JSON text into a struct whose schema follows from the text, as Debezium's outbox router
// does.
//
// Each text is parsed once, into reused memory. That yields an outline: the names and kinds of its values, without
// the values. Texts with one outline share a schema, and expressions that pick their values out of the parsed form.
package document

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/rowtide/rowtide/internal/change"
)

// maxDepth bounds nesting, and so the stack. It is Jackson's limit.
const maxDepth = 1000

var errTooDeep = errors.New("it is nested too deeply")

// kind is the type of a JSON value.
type kind byte

const (
	null kind = iota
	boolean
	int32Number
	int64Number
	floatNumber
	text
	array
	object
	end // Closes an array or an object in an outline.
)

// node is a parsed value.
type node struct {
	name   []byte
	kind   kind
	scalar change.Value
	// The children of an array or an object are count neighbouring nodes.
	first, count int
}

// Document holds the text that was parsed last. It belongs to one goroutine.
type Document struct {
	decoder jx.Decoder
	root    node
	nodes   []node
	open    []node // The children so far of the arrays and objects that have not ended.
	strings []byte
	// outline is a kind, then for an array its distinct elements' outlines, or for an object each member's outline
	// followed by its name.
	outline []byte
}

// Parse reads an object and returns its outline, which lasts until the next call. Like Debezium, it
// takes nothing before the first brace and ignores whatever follows the last.
func (d *Document) Parse(data []byte) (outline []byte, ok bool) {
	if len(data) == 0 || data[0] != '{' {
		return nil, false
	}
	d.decoder.ResetBytes(data)
	d.nodes, d.open, d.strings, d.outline = d.nodes[:0], d.open[:0], d.strings[:0], d.outline[:0]
	var err error
	d.root, err = d.value(0)
	return d.outline, err == nil
}

func (d *Document) value(depth int) (read node, err error) {
	switch d.decoder.Next() {
	case jx.Object:
		return d.compound(object, depth)
	case jx.Array:
		return d.compound(array, depth)
	case jx.String:
		start := len(d.strings)
		d.strings, err = d.decoder.StrAppend(d.strings)
		read.kind, read.scalar = text, change.Bytes(d.strings[start:])
	case jx.Number:
		read.kind, read.scalar, err = d.number()
	case jx.Bool:
		var truth bool
		truth, err = d.decoder.Bool()
		read.kind, read.scalar = boolean, change.Bool(truth)
	default:
		err = d.decoder.Null()
	}
	d.outline = append(d.outline, byte(read.kind))
	return read, err
}

// number fails for a whole number of more than 64 bits.
func (d *Document) number() (kind, change.Value, error) {
	spelled, err := d.decoder.Num()
	if err != nil {
		return null, change.Value{}, err
	}
	if slices.ContainsFunc(spelled, func(character byte) bool { return character == '.' || character > '9' }) {
		number, _ := strconv.ParseFloat(string(spelled), 64) // Out of range is an infinity, as in Java.
		return floatNumber, change.Float(number), nil
	}
	number, err := strconv.ParseInt(string(spelled), 10, 64)
	if number < math.MinInt32 || number > math.MaxInt32 {
		return int64Number, change.Int(number), err
	}
	return int32Number, change.Int(number), err
}

func (d *Document) compound(of kind, depth int) (read node, err error) {
	if depth == maxDepth {
		return read, errTooDeep
	}
	d.outline = append(d.outline, byte(of))
	start := len(d.open)
	if of == object {
		err = d.members(depth + 1)
	} else {
		err = d.elements(depth + 1)
	}
	read = node{kind: of, first: len(d.nodes), count: len(d.open) - start}
	d.nodes, d.open = append(d.nodes, d.open[start:]...), d.open[:start]
	d.outline = append(d.outline, byte(end))
	return read, err
}

func (d *Document) members(depth int) error {
	return d.decoder.ObjBytes(func(_ *jx.Decoder, name []byte) error {
		member, err := d.value(depth)
		member.name = name
		d.open = append(d.open, member)
		d.outline = append(binary.AppendUvarint(d.outline, uint64(len(name))), name...)
		return err
	})
}

// elements leaves repeats out of the outline, so that arrays of any length share one.
func (d *Document) elements(depth int) error {
	var remembered [8][]byte
	distinct := remembered[:0]
	return d.decoder.Arr(func(*jx.Decoder) error {
		start := len(d.outline)
		element, err := d.value(depth)
		d.open = append(d.open, element)
		outline := d.outline[start:]
		if slices.ContainsFunc(distinct, func(seen []byte) bool { return string(seen) == string(outline) }) {
			d.outline = d.outline[:start]
		} else if len(distinct) < cap(distinct) {
			distinct = append(distinct, outline)
		}
		return err
	})
}
