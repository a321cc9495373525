package main

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/rowtide/rowtide/test/servers"
)

// A tally sums up the rows of each status in a table. A lost insert, update or delete changes it, and any engine can take it
// in one scan.
type tally map[string]subtotal

type subtotal struct{ rows, customers int }

// tallies returns those that the dataset's history has left in the tables that it touched.
func (d *dataset) tallies() map[string]tally {
	statuses := make([]string, d.rows+1)
	for _, s := range d.history {
		for id := range s.ids() {
			statuses[id] = s.status
			if s.operation == loaded || s.operation == created {
				statuses[id] = firstStatusOf(id)
			}
		}
	}
	tallies := map[string]tally{}
	for id := 1; id <= d.rows; id++ {
		table := d.tableOf(id)
		if tallies[table] == nil {
			tallies[table] = tally{}
		}
		if status := statuses[id]; status != "" {
			sum := tallies[table][status]
			tallies[table][status] = subtotal{sum.rows + 1, sum.customers + customerOf(id)}
		}
	}
	return tallies
}

// audit requires a replica to have the dataset's rows as they now are, with a value in every column.
func (r *replica) audit(ctx context.Context, d *dataset) error {
	for table, want := range d.tallies() {
		// Debezium's sink may write the last row before the deletes of the same batch.
		err := servers.Poll(ctx, time.Minute, func(ctx context.Context) error {
			got, err := r.tally(ctx, table, d.shape)
			if err == nil && !maps.Equal(got, want) {
				return fmt.Errorf("the replica's table %s has the tally %v, not %v", table, got, want)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *replica) tally(ctx context.Context, table string, s shape) (tally, error) {
	var whole strings.Builder
	for _, c := range s.columns[1:] {
		fmt.Fprintf(&whole, " AND %s IS NOT NULL", c.name)
	}
	rows, err := r.query(ctx, fmt.Sprintf("SELECT status, count(*), sum(customer_id) FROM %s %s%s GROUP BY status", table, r.live, &whole))
	if err != nil {
		return nil, servers.Final(err)
	}
	got := tally{}
	for _, row := range rows {
		count, _ := strconv.Atoi(row[1]) // What is no number is no match either.
		customers, _ := strconv.Atoi(row[2])
		got[row[0]] = subtotal{count, customers}
	}
	return got, nil
}
