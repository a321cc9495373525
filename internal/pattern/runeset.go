package pattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// runeSet is a set of characters, as spans that are in order and do not touch.
type runeSet []span

type span struct{ first, last rune }

// spans makes a set from characters taken in pairs: "az09" holds a to z and 0 to 9.
func spans(pairs string) runeSet {
	var set runeSet
	for pair := range slices.Chunk([]rune(pairs), 2) {
		set = append(set, span{pair[0], pair[1]})
	}
	return set.union(nil)
}

func tableSet(table *unicode.RangeTable) runeSet {
	var set runeSet
	add := func(first, last, stride rune) {
		if stride == 1 {
			set = append(set, span{first, last})
			return
		}
		for character := first; character <= last; character += stride {
			set = append(set, span{character, character})
		}
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return set.union(nil)
}

func (s runeSet) union(other runeSet) runeSet {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var merged runeSet
	for _, next := range all {
		if end := len(merged) - 1; end >= 0 && next.first <= merged[end].last+1 {
			merged[end].last = max(merged[end].last, next.last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (s runeSet) complement() runeSet {
	var gaps runeSet
	var next rune
	for _, taken := range s {
		if taken.first > next {
			gaps = append(gaps, span{next, taken.first - 1})
		}
		next = taken.last + 1
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, span{next, unicode.MaxRune})
	}
	return gaps
}

func (s runeSet) intersection(other runeSet) runeSet {
	return s.complement().union(other.complement()).complement()
}

// bothCases adds the other case of the letters A to Z, the only ones that Java folds unless asked for more.
func (s runeSet) bothCases() runeSet {
	const caseBit = 'a' ^ 'A'
	others := s.intersection(spans("AZaz"))
	for i, letters := range others {
		others[i] = span{letters.first ^ caseBit, letters.last ^ caseBit}
	}
	return s.union(others)
}

// String spells the set in the engine's dialect.
func (s runeSet) String() string {
	if len(s) == 0 {
		return "(?:(?!))"
	}
	var class strings.Builder
	for _, each := range s {
		fmt.Fprintf(&class, `\x{%x}`, each.first)
		if each.last > each.first {
			fmt.Fprintf(&class, `-\x{%x}`, each.last)
		}
	}
	return "[" + class.String() + "]"
}
