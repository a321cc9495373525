package change

// Elements returns an Array's list without the bounds that may precede its elements.
func (v Value) Elements() []byte {
	list := v.Bytes()
	for range 2 * v.Number {
		_, list = CutItem(list)
	}
	return list
}
