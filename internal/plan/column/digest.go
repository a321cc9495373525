package column

import (
	"crypto/md5"  //nolint:gosec // The user names the algorithm.
	"crypto/sha1" //nolint:gosec // The user names the algorithm.
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// digests holds the message digests by their Java names.
var digests = map[string]func() hash.Hash{
	"MD5":         md5.New,
	"SHA":         sha1.New,
	"SHA-1":       sha1.New,
	"SHA-224":     sha256.New224,
	"SHA-256":     sha256.New,
	"SHA-384":     sha512.New384,
	"SHA-512":     sha512.New,
	"SHA-512/224": sha512.New512_224,
	"SHA-512/256": sha512.New512_256,
	"SHA3-224":    func() hash.Hash { return sha3.New224() },
	"SHA3-256":    func() hash.Hash { return sha3.New256() },
	"SHA3-384":    func() hash.Hash { return sha3.New384() },
	"SHA3-512":    func() hash.Hash { return sha3.New512() },
}

func findDigest(algorithm string) (func() hash.Hash, error) {
	for name, digest := range digests {
		if strings.EqualFold(algorithm, name) || strings.EqualFold(algorithm, strings.Replace(name, "SHA-", "SHA", 1)) {
			return digest, nil
		}
	}
	known := strings.Join(slices.Sorted(maps.Keys(digests)), ", ")
	return nil, fmt.Errorf("the hash algorithm %s is not one of %s", algorithm, known)
}

// conversion returns a function that gives the hash in hexadecimal, cut to the column's length if it has one.
func (r HashRule) conversion(length int) (plan.Func, error) {
	newDigest, err := findDigest(r.Algorithm)
	if err != nil {
		return nil, err
	}
	idle, salt := sync.Pool{New: func() any { return newDigest() }}, []byte(r.Salt)
	return func(env *plan.Env, value change.Value) change.Value {
		if !r.V2 {
			value = serialize(env, value.Bytes())
		}
		digest := idle.Get().(hash.Hash)
		defer idle.Put(digest)
		digest.Reset()
		digest.Write(salt)
		digest.Write(value.Bytes())
		sum := env.Keep(digest.Sum(env.Scratch))
		spelled := env.Keep(hex.AppendEncode(env.Scratch, sum.Bytes()))
		if length > 0 && length < len(spelled.Bytes()) {
			spelled = change.Bytes(spelled.Bytes()[:length])
		}
		return spelled
	}, nil
}

// serialize returns the stream that Java's ObjectOutputStream writes for a string.
func serialize(env *plan.Env, text []byte) change.Value {
	const magic, shortString, longString = "\xac\xed\x00\x05", 0x74, 0x7c
	body := env.Keep(appendModifiedUTF8(env.Scratch, text)).Bytes()
	stream := env.Scratch
	stream = append(stream, magic...)
	if len(body) <= math.MaxUint16 {
		stream = binary.BigEndian.AppendUint16(append(stream, shortString), uint16(len(body)))
	} else {
		stream = binary.BigEndian.AppendUint64(append(stream, longString), uint64(len(body)))
	}
	return env.Keep(append(stream, body...))
}

// appendModifiedUTF8 writes Java's variant, in which NUL takes two bytes and each half of a surrogate pair three.
func appendModifiedUTF8(dst, text []byte) []byte {
	for len(text) > 0 {
		character, size := utf8.DecodeRune(text)
		switch {
		case character == 0:
			dst = append(dst, 0xc0, 0x80)
		case character > math.MaxUint16:
			high, low := utf16.EncodeRune(character)
			for _, half := range [...]rune{high, low} {
				dst = append(dst, 0xe0|byte(half>>12), 0x80|byte(half>>6)&0x3f, 0x80|byte(half)&0x3f)
			}
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}
