package javahash

import (
	"encoding/binary"
	"math/bits"
)

const blockSize = 16

// Murmur is the hash that Debezium calls murmur. It is a draft of MurmurHash3 for 64 bits, with seed 9001, and
// agrees with no library's final one.
func Murmur(data []byte) int32 {
	const seed = 9001
	state := murmur{
		sums:    [2]uint64{0x9368e53c2f6af274 ^ seed, 0x586dcd208f7cd3fd ^ seed},
		factors: [2]uint64{0x87c37b91114253d5, 0x4cf5ad432745937f},
	}
	rest := data
	for ; len(rest) >= blockSize; rest = rest[blockSize:] {
		state.absorb(binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:]))
	}
	if len(rest) > 0 {
		var words [2]uint64
		for i, each := range rest {
			words[i/8] ^= uint64(int8(each)) << (i % 8 * 8) // Java's bytes are signed.
		}
		state.absorb(words[0], words[1])
	}
	second := state.sums[1] ^ uint64(len(data))
	first := state.sums[0] + second
	return int32((avalanche(first) + avalanche(first+second)) >> 32)
}

// MurmurOfHash is Murmur for any value but text and bytes, which goes by its hashCode.
func MurmurOfHash(hash int32) int32 {
	var data [4]byte
	binary.LittleEndian.PutUint32(data[:], uint32(hash))
	return Murmur(data[:])
}

type murmur struct{ sums, factors [2]uint64 }

func (m *murmur) absorb(low, high uint64) {
	first := (m.sums[0] ^ bits.RotateLeft64(low*m.factors[0], 23)*m.factors[1]) + m.sums[1]
	second := (bits.RotateLeft64(m.sums[1], 41) ^ bits.RotateLeft64(high*m.factors[1], 23)*m.factors[0]) + first
	m.sums = [2]uint64{first*3 + 0x52dce729, second*3 + 0x38495ab5}
	m.factors = [2]uint64{m.factors[0]*5 + 0x7b7d159c, m.factors[1]*5 + 0x6bce6396}
}

func avalanche(word uint64) uint64 {
	word = (word ^ word>>33) * 0xff51afd7ed558ccd
	word = (word ^ word>>33) * 0xc4ceb9fe1a85ec53
	return word ^ word>>33
}
