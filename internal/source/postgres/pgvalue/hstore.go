package pgvalue

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// decodeHstore reads text such as "a"=>"1", "b"=>NULL.
func decodeHstore(text, scratch []byte) (change.Value, []byte, error) {
	s := scanner{rest: text}
	room := workRoom(text)
	scratch = slices.Grow(scratch[:0], room)[:room]
	unescaped := scratch[:0:room]
	for more := len(text) > 0; more; more = s.skip(", ") {
		s.expect(`"`)
		scratch = change.AppendItem(scratch, change.Bytes(s.quoted(unescaped)))
		s.expect("=>")
		var value change.Value
		if !s.skip("NULL") {
			s.expect(`"`)
			value = change.Bytes(s.quoted(unescaped))
		}
		scratch = change.AppendItem(scratch, value)
	}
	return change.Bytes(scratch[room:]), scratch, s.finish()
}
