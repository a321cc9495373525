package pgvalue

import "github.com/rowtide/rowtide/internal/change"

var endOfElement = setOf(",]}")

// vectorDecoder reads pgvector's [1,2.5].
func vectorDecoder(bits int) Decoder {
	return func(text, scratch []byte) (change.Value, []byte, error) {
		s := scanner{rest: text}
		scratch = scratch[:0]
		s.expect("[")
		for more := true; more; more = s.skip(",") {
			scratch = change.AppendItem(scratch, change.Float(s.float(bits, endOfElement)))
		}
		s.expect("]")
		return change.Bytes(scratch), scratch, s.finish()
	}
}

// decodeSparseVector reads pgvector's {1:0.5,4:2}/5.
func decodeSparseVector(text, scratch []byte) (change.Value, []byte, error) {
	s := scanner{rest: text}
	scratch = scratch[:0]
	if !s.skip("{}") {
		s.expect("{")
		for more := true; more; more = s.skip(",") {
			scratch = change.AppendItem(scratch, change.Int(s.natural()))
			s.expect(":")
			scratch = change.AppendItem(scratch, change.Float(s.float(64, endOfElement)))
		}
		s.expect("}")
	}
	s.expect("/")
	return change.NewValue(s.natural(), scratch), scratch, s.finish()
}
