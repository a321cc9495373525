package pgvalue

import (
	"bytes"
	"encoding/hex"

	"github.com/rowtide/rowtide/internal/change"
)

func decodeBytes(text, scratch []byte) (change.Value, []byte, error) {
	digits, isHex := bytes.CutPrefix(text, []byte(`\x`))
	scratch, err := hex.AppendDecode(scratch[:0], digits)
	if !isHex || err != nil {
		return change.Value{}, scratch, errMalformed
	}
	return change.Bytes(scratch), scratch, nil
}

func decodeBits(text, scratch []byte) (change.Value, []byte, error) {
	scratch = scratch[:0]
	var pending byte
	for i, character := range text {
		bit := character - '0'
		if bit > 1 {
			return change.Value{}, scratch, errMalformed
		}
		pending = pending<<1 | bit
		if left := len(text) - 1 - i; left%8 == 0 {
			scratch, pending = append(scratch, pending), 0
		}
	}
	return change.NewValue(int64(len(text)), scratch), scratch, nil
}
