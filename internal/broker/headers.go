package broker

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// AwaitedHeader is on the records of a change that is Awaited. It has no value.
const AwaitedHeader = "__rowtide.awaited"

// TruncateHeader is on each copy of a truncate that was sent to more than one partition. It holds a TruncateMark.
const TruncateHeader = "__rowtide.truncate"

// TruncateMark lets a reader line up the copies of one truncate.
type TruncateMark struct {
	// ID is unique, and sorts after those of earlier truncates.
	ID string
	// Partitions is how many the topic had, and so the number of copies.
	Partitions int
}

// NewTruncateMark returns the mark for a truncate that is about to be sent.
func NewTruncateMark(partitions int) TruncateMark {
	return TruncateMark{ID: fmt.Sprintf("%016x-%s", time.Now().UnixNano(), rand.Text()[:8]), Partitions: partitions}
}

// String spells the mark for its header.
func (m TruncateMark) String() string { return m.ID + "/" + strconv.Itoa(m.Partitions) }

// ParseTruncateMark reads a header's value. It returns the zero mark if that is not one.
func ParseTruncateMark(header []byte) TruncateMark {
	id, count, _ := strings.Cut(string(header), "/")
	partitions, err := strconv.Atoi(count)
	if err != nil || id == "" || partitions < 1 {
		return TruncateMark{}
	}
	return TruncateMark{ID: id, Partitions: partitions}
}
