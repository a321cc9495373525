package config

import (
	"maps"
	"slices"
	"strings"
)

// nearest returns the known name that is fewest edits away, or "" if most of the name would have to change.
func (x index) nearest(name string) string {
	known := slices.Sorted(maps.Keys(x.exact))
	for _, family := range x.families {
		known = append(known, family.property.Name)
	}
	name = strings.ToLower(clip(name))
	best, least := "", len(name)/2+1
	for _, candidate := range known {
		if distance := editDistance(name, strings.ToLower(candidate)); distance < least {
			best, least = candidate, distance
		}
	}
	if property, found := x.exact[best]; found {
		return property.Name
	}
	return best
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(from, to string) int {
	row := make([]int, len(to)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(from) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(to) {
			replaced := diagonal
			if from[i] != to[j] {
				replaced++
			}
			diagonal = row[j+1]
			row[j+1] = min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(to)]
}
