package pgvalue

import (
	"math"
	"strconv"

	"github.com/rowtide/rowtide/internal/fault"
)

var errMalformed = fault.BadRecord.Errorf("the server's text for the value is not in the form of its type")

// scanner consumes text from the left. After a failure it has no text left, so a decoder can read on regardless
// and ask once, at the end.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) fail() { s.rest, s.failed = nil, true }

// require fails unless the condition holds.
func (s *scanner) require(condition bool) {
	if !condition {
		s.fail()
	}
}

// finish returns an error unless all the text was read without a failure.
func (s *scanner) finish() error {
	if s.failed || len(s.rest) > 0 {
		return errMalformed
	}
	return nil
}

// skip consumes prefix if it is next.
func (s *scanner) skip(prefix string) bool {
	if len(s.rest) < len(prefix) || string(s.rest[:len(prefix)]) != prefix {
		return false
	}
	s.rest = s.rest[len(prefix):]
	return true
}

func (s *scanner) expect(prefix string) {
	if !s.skip(prefix) {
		s.fail()
	}
}

// byteSet is made once, whereas bytes.IndexAny would spend longer making its own than searching an array's element.
type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for _, member := range []byte(members) {
		set[member] = true
	}
	return &set
}

var quoteOrEscape = setOf(`"\`)

// until consumes the text before the first of the stop bytes, or all of it.
func (s *scanner) until(stops *byteSet) []byte {
	end := 0
	for end < len(s.rest) && !stops[s.rest[end]] {
		end++
	}
	token := s.rest[:end]
	s.rest = s.rest[end:]
	return token
}

// digits reads a run of 1 to 19 digits, which cannot overflow.
func (s *scanner) digits() (number uint64, count int) {
	for _, character := range s.rest {
		if character-'0' > 9 {
			break
		}
		number = number*10 + uint64(character-'0')
		count++
	}
	s.rest = s.rest[count:]
	s.require(count > 0 && count <= 19)
	return number, count
}

// natural reads a number that has no sign.
func (s *scanner) natural() int64 {
	number, _ := s.digits()
	s.require(number <= math.MaxInt64)
	return int64(number)
}

func (s *scanner) integer() int64 {
	if !s.skip("-") {
		return s.natural()
	}
	size, _ := s.digits()
	s.require(size <= -math.MinInt64)
	return -int64(size)
}

// float reads a number that ends at one of the stop bytes.
func (s *scanner) float(bits int, stops *byteSet) float64 {
	number, err := strconv.ParseFloat(string(s.until(stops)), bits)
	s.require(err == nil)
	return number
}

// quoted reads what follows an opening double quote. If it has escapes, the result overwrites buffer.
func (s *scanner) quoted(buffer []byte) []byte {
	token := s.until(quoteOrEscape)
	if s.skip(`"`) {
		return token
	}
	buffer = append(buffer[:0], token...)
	for len(s.rest) > 1 && s.skip(`\`) {
		buffer, s.rest = append(buffer, s.rest[0]), s.rest[1:]
		buffer = append(buffer, s.until(quoteOrEscape)...)
	}
	s.expect(`"`)
	return buffer
}
