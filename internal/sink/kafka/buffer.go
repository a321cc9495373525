package kafka

import (
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"
)

const (
	// bufferBytes bounds the records that Kafka has yet to take. It covers the five batches that may be in flight
	// and as many again.
	bufferBytes = 12 << 20

	slabBytes   = 256 << 10
	slabRecords = 384
	// slabMargin is the room that a slab must have left to take another record. A larger one makes it grow.
	slabMargin = 16 << 10
	// slabOverhead is about what a slab takes beside its bytes.
	slabOverhead = slabRecords * 192
)

// buffer lends out the memory that records are encoded into, so that none is allocated for each.
type buffer struct {
	producer *producer
	room     *semaphore.Weighted
	current  *slab
}

func newBuffer(producer *producer) *buffer {
	return &buffer{producer: producer, room: semaphore.NewWeighted(bufferBytes)}
}

// slab holds consecutive records. The writer fills and then seals it; it is reused once Kafka has answered for all.
type slab struct {
	bytes   []byte
	headers []kgo.RecordHeader
	records []kgo.Record

	owner  *buffer
	weight int64
	// pending falls with each answer and rises by the number of records at the seal, so it reaches zero once.
	pending atomic.Int32
	done    func(*kgo.Record, error)
}

// spareSlabs is shared, so that idle connectors hold no memory.
var spareSlabs sync.Pool

// slab returns the slab for the next record. It waits while the buffer is full.
func (b *buffer) slab() (*slab, error) {
	if s := b.current; s != nil && len(s.records) < slabRecords && len(s.bytes) < slabBytes-slabMargin {
		return s, nil
	}
	if err := b.seal(); err != nil {
		return nil, err
	}
	s, found := spareSlabs.Get().(*slab)
	if !found {
		s = &slab{records: make([]kgo.Record, 0, slabRecords)}
		s.done = s.settle
	}
	if s.bytes == nil {
		s.bytes = make([]byte, 0, slabBytes)
	}
	s.owner, b.current = b, s
	return s, nil
}

// seal ends the current slab, and waits until the buffer has room for it.
func (b *buffer) seal() error {
	s := b.current
	if s == nil {
		return nil
	}
	b.current = nil
	s.weight = int64(min(cap(s.bytes)+slabOverhead, bufferBytes))
	if err := b.room.Acquire(b.producer.alive, s.weight); err != nil {
		return b.producer.blame(err)
	}
	s.count(int32(len(s.records)))
	return nil
}

// send hands the producer a record whose contents are in the slab.
func (s *slab) send(record *kgo.Record) error {
	s.records = append(s.records, *record)
	return s.owner.producer.send(&s.records[len(s.records)-1], s.done)
}

func (s *slab) settle(record *kgo.Record, err error) {
	s.owner.producer.settle(record, err)
	s.count(-1)
}

func (s *slab) count(delta int32) {
	if s.pending.Add(delta) != 0 {
		return
	}
	s.owner.room.Release(s.weight)
	if cap(s.bytes) > 2*slabBytes {
		s.bytes = nil
	}
	clear(s.records)
	clear(s.headers)
	s.bytes, s.headers, s.records, s.owner = s.bytes[:0], s.headers[:0], s.records[:0], nil
	spareSlabs.Put(s)
}
