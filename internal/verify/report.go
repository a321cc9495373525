package verify

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict is the outcome for a table, or for all.
type Verdict string

// The verdicts.
const (
	Equal     Verdict = "equal"
	Different Verdict = "different"
	Unknown   Verdict = "unknown"
)

// Report is the outcome of a verification.
type Report struct {
	// Verdict is Different if any table's is, and otherwise Unknown if any table's is.
	Verdict Verdict       `json:"verdict"`
	Tables  []TableReport `json:"tables"`
}

// TableReport is the outcome for one table of the copy.
type TableReport struct {
	// Table is its name at the source, and Copy its name in the copy.
	Table   string  `json:"table"`
	Copy    string  `json:"copy"`
	Verdict Verdict `json:"verdict"`
	// Rows counts the source's rows, Different the differences that remain, and Undecided the keys that were not settled.
	Rows      int64 `json:"rows"`
	Different int64 `json:"different"`
	Undecided int64 `json:"undecided"`
	Mended    int64 `json:"mended"`
	// Differences lists the first few.
	Differences []Difference `json:"differences,omitempty"`
	// Notes says why something could not be told or mended, and what was left out.
	Notes []string `json:"notes,omitempty"`
}

// Kind says how a copy differs.
type Kind string

// The kinds of difference.
const (
	ChangedRow    Kind = "changed row"
	MissingRow    Kind = "missing row"
	ExtraRow      Kind = "extra row"
	MissingColumn Kind = "missing column"
	MissingTable  Kind = "missing table"
)

// Difference is one thing that is wrong with a copy.
type Difference struct {
	Kind Kind `json:"kind"`
	// Key is spelled as in id=7. Without a key, it has all the row's values.
	Key     string   `json:"key,omitempty"`
	Columns []Column `json:"columns,omitempty"`
	Mended  bool     `json:"mended,omitempty"`
}

// Column is one that differs, with the start of its value at each end unless it is missing.
type Column struct {
	Name   string `json:"name"`
	Source string `json:"source,omitempty"`
	Copy   string `json:"copy,omitempty"`
}

// mostListed bounds a table's Differences, of those that were mended and of the rest.
const mostListed = 100

func (t *TableReport) add(difference Difference) {
	count := &t.Different
	if difference.Mended {
		count = &t.Mended
	}
	if *count++; *count <= mostListed {
		t.Differences = append(t.Differences, difference)
	}
}

// leaveOpen counts a key of which nothing can be told.
func (t *TableReport) leaveOpen(reason string) {
	t.Undecided++
	t.note(reason)
}

func (t *TableReport) note(text string) {
	if !slices.Contains(t.Notes, text) {
		t.Notes = append(t.Notes, text)
	}
}

func (r *run) report() Report {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	report := Report{Verdict: Equal, Tables: []TableReport{}}
	for _, t := range r.targets {
		if !t.wanted {
			continue
		}
		table := t.TableReport
		table.Table = strings.Join(t.sources, ", ")
		slices.SortStableFunc(table.Differences, func(a, b Difference) int { return strings.Compare(a.Key, b.Key) })
		switch {
		case table.Different > 0:
			table.Verdict, report.Verdict = Different, Different
		case table.Undecided > 0 || t.obstacle != "":
			table.Verdict = Unknown
		default:
			table.Verdict = Equal
		}
		if table.Verdict == Unknown && report.Verdict == Equal {
			report.Verdict = Unknown
		}
		if t.obstacle != "" {
			table.note(t.obstacle)
		}
		report.Tables = append(report.Tables, table)
	}
	return report
}

// String gives each table a paragraph.
func (r Report) String() string {
	var text strings.Builder
	for _, table := range r.Tables {
		fmt.Fprintf(&text, "%s: %s\n", table.Table, table.summary())
		for _, difference := range table.Differences {
			fmt.Fprintf(&text, "  %s\n", difference)
		}
		if unlisted := table.Different + table.Mended - int64(len(table.Differences)); unlisted > 0 {
			fmt.Fprintf(&text, "  and %d more\n", unlisted)
		}
		for _, note := range table.Notes {
			fmt.Fprintf(&text, "  note: %s\n", note)
		}
	}
	return text.String()
}

func (t *TableReport) summary() string {
	verdict := string(t.Verdict)
	if t.Verdict == Unknown {
		verdict = "could not tell"
	}
	unlessZero := func(label string, count int64) string {
		if count == 0 {
			return ""
		}
		return fmt.Sprintf(", %s: %d", label, count)
	}
	return fmt.Sprintf("%s (rows: %d%s%s%s)", verdict, t.Rows,
		unlessZero("differences", t.Different), unlessZero("mended", t.Mended), unlessZero("undecided", t.Undecided))
}

func (d Difference) String() string {
	text := string(d.Kind)
	if d.Mended {
		text = "mended " + text
	}
	if d.Key != "" {
		text += " (" + d.Key + ")"
	}
	separator := ":"
	for _, column := range d.Columns {
		if d.Kind == MissingColumn {
			return text + " " + column.Name
		}
		text += fmt.Sprintf("%s column %s is %s in the source and %s in the copy", separator, column.Name, column.Source, column.Copy)
		separator = ";"
	}
	return text
}
