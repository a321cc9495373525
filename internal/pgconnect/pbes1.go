package pgconnect

import (
	"crypto/cipher"
	"crypto/des" //nolint:gosec // The key's file dictates the cipher.
	"crypto/md5" //nolint:gosec // Likewise.
	"encoding/asn1"
)

var pbeWithMD5AndDES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 3}

// decryptPBES1 opens a PKCS #8 key that "openssl pkcs8 -v1 PBE-MD5-DES" encrypted (RFC 8018, section 6.1), or
// returns nil. The scheme is too old for the libraries, but it is what the JDBC driver has its users make.
func decryptPBES1(der []byte, password string) []byte {
	const mostIterations = 1 << 20
	var key struct {
		Scheme struct {
			Algorithm  asn1.ObjectIdentifier
			Parameters struct {
				Salt       []byte
				Iterations int
			}
		}
		Encrypted []byte
	}
	if _, err := asn1.Unmarshal(der, &key); err != nil || !key.Scheme.Algorithm.Equal(pbeWithMD5AndDES) {
		return nil
	}
	parameters := key.Scheme.Parameters
	if parameters.Iterations > mostIterations || len(key.Encrypted)%des.BlockSize != 0 {
		return nil
	}
	derived := md5.Sum(append([]byte(password), parameters.Salt...)) //nolint:gosec // As above.
	for range parameters.Iterations - 1 {
		derived = md5.Sum(derived[:]) //nolint:gosec // As above.
	}
	block, err := des.NewCipher(derived[:des.BlockSize]) //nolint:gosec // As above.
	if err != nil {
		return nil
	}
	// The padding stays: a key's DER says where it ends.
	plain := make([]byte, len(key.Encrypted))
	cipher.NewCBCDecrypter(block, derived[des.BlockSize:]).CryptBlocks(plain, key.Encrypted)
	return plain
}
