package sink

import "slices"

// mostGuesses bounds the guesses whose deletes never come, as when a source skips them.
const mostGuesses = 100_000

// Guesses holds the columns of each row whose values a writer has guessed, and which no change has set since.
//
// When a change of key is read through two partitions, the new row may have to take its large values from an old row that
// is out of date. A stored value cannot say whether it is still that guess, since the source may have written the same value
// in earnest. So a writer corrects only what it finds here, and stops over any other wrong guess.
type Guesses map[RowName][]string

// RowName is a table and a key, in any encoding.
type RowName struct{ Table, Key string }

// Note records that some of a row's columns hold guesses.
func (g *Guesses) Note(row RowName, columns []string) {
	if len(columns) == 0 {
		return
	}
	if *g == nil || len(*g) >= mostGuesses {
		*g = Guesses{}
	}
	(*g)[row] = columns
}

// Overwrite records a change that sets all of a row's columns but those that it keeps.
func (g *Guesses) Overwrite(row RowName, keeps func(column string) bool) {
	g.Note(row, slices.DeleteFunc(slices.Clone(g.Take(row)), func(column string) bool { return !keeps(column) }))
}

// Take forgets a row, and returns its columns that still hold guesses.
func (g *Guesses) Take(row RowName) []string {
	columns := (*g)[row]
	delete(*g, row)
	return columns
}
