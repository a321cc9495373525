package pgvalue

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// mostDimensions is PostgreSQL's limit.
const mostDimensions = 6

// layout is the extent of an array.
type layout struct {
	dimensions int
	// shift is each dimension's lower bound less 1, which is the usual one.
	shift, length [mostDimensions]int64
}

// arrayDecoder reads text such as {1,NULL}, {{"a b"},{c}} and [0:1]={1,2}.
func arrayDecoder(decodeElement Decoder, delimiter byte) Decoder {
	separator, stops := string(rune(delimiter)), setOf(string([]byte{delimiter, '}'}))
	return func(text, scratch []byte) (change.Value, []byte, error) {
		if string(text) == "{}" {
			return change.Bytes(nil), scratch, nil
		}
		s := scanner{rest: text}
		extent := s.bounds()
		room := workRoom(text)
		scratch = slices.Grow(scratch[:0], 4*room)[:4*room]
		unescaped, decoded, start := scratch[:0:room], scratch[room:room:4*room], len(scratch)

		for depth := s.open(&extent, 0); depth > 0; {
			var element change.Value
			if token, present := s.element(unescaped, stops); present {
				var err error
				element, decoded, err = decodeElement(token, decoded)
				s.require(err == nil)
			}
			scratch = change.AppendItem(scratch, element)
			if depth = s.close(&extent, depth); depth > 0 {
				s.expect(separator)
				depth = s.open(&extent, depth)
			}
		}

		if extent.dimensions == 1 && extent.shift[0] == 0 {
			return change.Bytes(scratch[start:]), scratch, s.finish()
		}
		scratch = slices.Insert(scratch, start, extent.list()...)
		value := change.NewValue(int64(extent.dimensions), scratch[start:])
		return value, scratch, s.finish()
	}
}

// workRoom is how much scratch to set aside for one item of a list. An item that needs more allocates it.
func workRoom(text []byte) int { return min(len(text), 4<<10) }

// bounds reads the bounds, which are spelled only if a lower one is unusual.
func (s *scanner) bounds() (extent layout) {
	dimension := 0
	for ; dimension < mostDimensions && s.skip("["); dimension++ {
		extent.shift[dimension] = s.integer() - 1
		s.expect(":")
		s.integer()
		s.expect("]")
	}
	if dimension > 0 {
		s.expect("=")
	}
	return extent
}

// open reads the opening braces before an element, and returns the element's depth, or 0 after a failure.
func (s *scanner) open(extent *layout, depth int) int {
	for ; depth < mostDimensions && s.skip("{"); depth++ {
		extent.length[depth] = 0
	}
	if extent.dimensions == 0 {
		extent.dimensions = depth
	}
	s.require(depth > 0 && depth == extent.dimensions)
	if s.failed {
		return 0
	}
	return depth
}

// close counts an element, reads the closing braces after it and returns the depth that is left.
func (s *scanner) close(extent *layout, depth int) int {
	for ; depth > 0; depth-- {
		extent.length[depth-1]++
		if !s.skip("}") {
			break
		}
	}
	return depth
}

func (s *scanner) element(buffer []byte, stops *byteSet) (text []byte, present bool) {
	if s.skip(`"`) {
		return s.quoted(buffer), true
	}
	text = s.until(stops)
	return text, string(text) != "NULL"
}

func (l *layout) list() (bounds []byte) {
	for i := range l.dimensions {
		bounds = change.AppendItem(bounds, change.Int(l.shift[i]+1))
		bounds = change.AppendItem(bounds, change.Int(l.shift[i]+l.length[i]))
	}
	return bounds
}
