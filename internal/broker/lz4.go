package broker

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A frame is as Java writes it: independent blocks of 64 KiB, with no checksum. The client's own declares 4 MiB blocks, for
// which we, the broker and every consumer would each set aside 8 MiB. The library's Writer cannot be given an acceleration.
const (
	lz4Header    = "\x04\x22\x4d\x18\x60\x40\x82"
	lz4End       = "\x00\x00\x00\x00"
	lz4BlockSize = 64 << 10
	// lz4Stored marks the length of a block that is not compressed.
	lz4Stored = 1 << 31
)

const (
	// javaLZ4Level is Java's default, for which it uses the fast compressor. Every other level picks the thorough one.
	javaLZ4Level = 9
	// lz4Acceleration searches less closely in what does not repeat. That saves a third of the time, and change events
	// come out a few percent larger.
	lz4Acceleration = 4
)

var fastLZ4s = sync.Pool{New: func() any { return &lz4.CompressorCCompat{Acceleration: lz4Acceleration} }}

// lz4Compressor compresses one block, and returns its length, or zero if it does not fit.
type lz4Compressor func(block, into []byte) (int, error)

func lz4AtLevel(java int) lz4Compressor {
	if java == javaLZ4Level {
		return func(block, into []byte) (int, error) {
			fast, _ := fastLZ4s.Get().(*lz4.CompressorCCompat)
			defer fastLZ4s.Put(fast)
			return fast.CompressBlock(block, into)
		}
	}
	return func(block, into []byte) (int, error) {
		return lz4.CompressBlockHC(block, into, lz4.Level1<<(min(java, 9)-1), nil, nil)
	}
}

func (c lz4Compressor) Compress(output *bytes.Buffer, input []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	output.Grow(len(lz4Header) + lz4.CompressBlockBound(len(input)) + len(lz4End))
	frame := append(output.AvailableBuffer(), lz4Header...)
	for block := range slices.Chunk(input, lz4BlockSize) {
		start, room := len(frame)+4, lz4.CompressBlockBound(len(block))
		frame = slices.Grow(frame, 4+room)
		length, err := c(block, frame[start:start+room])
		switch {
		case err != nil:
			return nil, kgo.CodecError
		case length == 0 || length >= len(block):
			frame = append(binary.LittleEndian.AppendUint32(frame, uint32(len(block))|lz4Stored), block...)
		default:
			frame = binary.LittleEndian.AppendUint32(frame, uint32(length))[:start+length]
		}
	}
	return append(frame, lz4End...), kgo.CodecLz4
}
