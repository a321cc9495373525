package change

import "encoding/binary"

// A list packs values end to end into the Bytes of one Value, so that arrays, maps and other compound types need
// no pointers. Each item is its state, then if present its number and the length of its bytes as varints, then
// the bytes.

// AppendItem adds item to the end of a list.
func AppendItem(list []byte, item Value) []byte {
	list = append(list, byte(item.State))
	if item.State != Present {
		return list
	}
	list = binary.AppendVarint(list, item.Number)
	list = binary.AppendUvarint(list, uint64(len(item.Bytes())))
	return append(list, item.Bytes()...)
}

// CutItem splits a list that is not empty into its first item and the rest.
func CutItem(list []byte) (item Value, rest []byte) {
	state, list := State(list[0]), list[1:]
	if state != Present {
		return Value{State: state}, list
	}
	number, width := binary.Varint(list)
	list = list[width:]
	length, width := binary.Uvarint(list)
	list = list[width:]
	return NewValue(number, list[:length:length]), list[length:]
}

// List returns a present list of items.
func List(items ...Value) Value {
	var list []byte
	for _, item := range items {
		list = AppendItem(list, item)
	}
	return Bytes(list)
}

// Items undoes List. The items share the list's bytes.
func Items(list []byte) (items []Value) {
	for len(list) > 0 {
		var item Value
		item, list = CutItem(list)
		items = append(items, item)
	}
	return items
}
