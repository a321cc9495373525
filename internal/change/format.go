package change

import "strconv"

// Format spells a value of the type for a person.
func (t Type) Format(value Value) string {
	if len(value.Bytes) > 0 {
		return strconv.Quote(string(value.Bytes))
	}
	return strconv.FormatInt(value.Number, 10)
}
