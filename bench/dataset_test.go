package main

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

func TestStatementsStayInOneTableAndCommitAtTheirSize(t *testing.T) {
	d := dataset{shape: shapes["orders"], tables: []string{"even", "odd"}}
	var got []string
	for s := range d.statements(60, span{operation: created, first: 30, count: 75}) {
		got = append(got, fmt.Sprint(s.table, " ", s.first, s.count, s.begins, s.commits))
	}
	want := []string{"even 30 20 true false", "odd 50 40 false true", "odd 90 10 true false", "even 100 5 false true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTallyShowsAnyLostChange(t *testing.T) {
	d := dataset{tables: []string{mainTable}}
	whole := d.mixture(20)
	d.history = whole
	want := d.tallies()[mainTable]
	if returned := want["returned"]; returned != (subtotal{6, 21 * 7919}) {
		t.Errorf("the updated rows have the subtotal %v", returned)
	}
	for i := range whole {
		d.history = slices.Clone(whole)
		d.history[i].count--
		if maps.Equal(d.tallies()[mainTable], want) {
			t.Errorf("the tally is the same without an event %c", whole[i].operation)
		}
	}
}
