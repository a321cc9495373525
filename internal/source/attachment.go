package source

import (
	"encoding/json"

	"github.com/rowtide/rowtide/internal/change"
)

// Pack returns a value's JSON as an attachment. The value must hold nothing that JSON cannot.
func Pack[T any](value T) change.Attachment {
	content, _ := json.Marshal(value)
	return change.NewAttachment(content)
}

// Unpack undoes Pack.
func Unpack[T any](attachment change.Attachment) (value T, err error) {
	content, err := attachment.Content()
	if err == nil {
		err = json.Unmarshal(content, &value)
	}
	return value, err
}
