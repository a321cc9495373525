package column

import (
	"crypto/md5"  //nolint:gosec // The user names the algorithm.
	"crypto/sha1" //nolint:gosec // The user names the algorithm.
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"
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

// CheckAlgorithm returns an error that lists the known algorithms, unless a HashRule may name this one.
func CheckAlgorithm(algorithm string) error {
	_, err := findDigest(algorithm)
	return err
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
