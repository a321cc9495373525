package pattern

// Select returns the names that match, each once: first those of the first expression, and so on.
func (l List) Select(names []string) ([]string, error) {
	var selected []string
	taken := make([]bool, len(names))
	for first := range l.expressions {
		only := List{l.expressions[first : first+1]}
		for i, name := range names {
			matched, err := only.Match(name)
			if err != nil {
				return nil, err
			}
			if matched && !taken[i] {
				selected, taken[i] = append(selected, name), true
			}
		}
	}
	return selected, nil
}
