package main

import (
	"context"
	"fmt"

	"github.com/rowtide/rowtide/test/servers"
)

// The table has ten columns of everyday types, and about 200 bytes a row.
const createTable = `CREATE TABLE orders (
	id bigint PRIMARY KEY, customer_id int NOT NULL, status text NOT NULL, total numeric(12,2), paid boolean,
	placed_at timestamptz, token uuid, note text, attributes jsonb, weight float8)`

// An operation is the op of Debezium's envelope.
type operation byte

const (
	read    operation = 'r'
	created operation = 'c'
	updated operation = 'u'
	deleted operation = 'd'
	// unstated is that of an outbox's message, which has none.
	unstated operation = '?'
)

const insertRows = `INSERT INTO orders SELECT
	n, n * 7919 % 100000, (ARRAY['placed', 'paid', 'shipped'])[1 + n % 3], n * 31 % 100000 / 100.0, n % 2 = 0,
	timestamptz '2026-01-01' + n * interval '1.000123 s', md5(n::text)::uuid, 'note ' || md5(n || 'a') || md5(n || 'b'),
	jsonb_build_object('channel', 'web', 'items', n % 9), n % 1000 / 7.0
	FROM generate_series(low::bigint, high) n`

// statements cause an operation's event for each id from low to high.
var statements = map[operation]string{
	read:    insertRows, // Before the connector exists.
	created: insertRows,
	updated: "UPDATE orders SET status = 'returned' WHERE id BETWEEN low AND high",
	deleted: "DELETE FROM orders WHERE id BETWEEN low AND high",
}

// A span is one operation on a run of consecutive ids.
type span struct {
	operation    operation
	first, count int
}

// script returns the SQL that carries out the span, so many rows a transaction.
func (s span) script(perTransaction int) string {
	return fmt.Sprintf(`DO $$ DECLARE high int; BEGIN
		FOR low IN %[1]d..%[2]d BY %[3]d LOOP
			high := least(low + %[3]d - 1, %[2]d);
			%[4]s;
			COMMIT;
		END LOOP;
	END $$`, s.first, s.first+s.count-1, perTransaction, statements[s.operation])
}

// write carries out spans, so many rows a transaction.
func write(ctx context.Context, database *servers.Database, perTransaction int, spans ...span) error {
	for _, span := range spans {
		if err := database.Run(ctx, span.script(perTransaction)); err != nil {
			return err
		}
	}
	return nil
}

// preload writes the rows that a snapshot is to read.
func preload(ctx context.Context, database *servers.Database, count int) error {
	if err := write(ctx, database, 1000, span{read, 1, count}); err != nil {
		return err
	}
	return database.Run(ctx, "VACUUM ANALYZE orders")
}

// mixture returns count changes from an id on: 60% inserts, 30% updates and 10% deletes.
func mixture(first, count int) []span {
	updates, deletes := count*3/10, count/10
	return []span{
		{created, first, count - updates - deletes},
		{updated, first, updates},
		{deleted, first + updates, deletes},
	}
}
