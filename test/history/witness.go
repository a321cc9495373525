package history

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// Prepare creates the table, empty, and the slot that witnesses it.
func Prepare(t testing.TB, database *servers.Database) {
	t.Helper()
	database.Exec(t, `
		CREATE SEQUENCE tokens;
		CREATE TABLE ledger (id bigint PRIMARY KEY, token bigint NOT NULL DEFAULT nextval('tokens'));
		SELECT pg_create_logical_replication_slot(current_database() || '_witness', 'test_decoding')`)
}

// A Log is what PostgreSQL committed to the table.
type Log struct {
	// Changes are the records that the topic should hold, in order.
	Changes []Change
	// Overlaps counts rows logged before the row that precedes them in commit order.
	Overlaps int
	// SharedPositions counts rows at the same position as the one before, as COPY writes them.
	SharedPositions int
}

var witnessLine = regexp.MustCompile(
	`^table public\.ledger: (INSERT|UPDATE|DELETE): (?:old-key: id\[bigint\]:(-?\d+) new-tuple: )?` +
		`id\[bigint\]:(-?\d+)(?: token\[bigint\]:(\d+))?$`)

// Committed asks the witness for all that has committed since Prepare.
func Committed(t testing.TB, database *servers.Database) Log {
	t.Helper()
	connection, err := database.Connect(t.Context())
	servers.Must(t, err)
	defer connection.Close(t.Context())
	rows, err := connection.Query(t.Context(), `
		SELECT (lsn - '0/0')::bigint, xid::text::bigint, data
		FROM pg_logical_slot_peek_changes(current_database() || '_witness', NULL, NULL) WHERE data LIKE 'table public.ledger:%'`)
	servers.Must(t, err)

	var (
		log                        Log
		previous, lsn, transaction int64
		line                       string
	)
	_, err = pgx.ForEachRow(rows, []any{&lsn, &transaction, &line}, func() error {
		if lsn < previous {
			log.Overlaps++
		} else if lsn == previous {
			log.SharedPositions++
		}
		previous = lsn
		changes, err := parseWitnessLine(line, transaction)
		log.Changes = append(log.Changes, changes...)
		return err
	})
	servers.Must(t, err)
	return log
}

func parseWitnessLine(line string, transaction int64) ([]Change, error) {
	parts := witnessLine.FindStringSubmatch(line)
	if parts == nil {
		return nil, fmt.Errorf("cannot read the witness's line %q", line)
	}
	number := func(digits string) int64 {
		value, _ := strconv.ParseInt(digits, 10, 64) // An absent number is zero.
		return value
	}
	statement, oldKey, key, token := parts[1], parts[2], number(parts[3]), number(parts[4])
	deletion := func(key int64) []Change {
		return []Change{{Op: Delete, Key: key, Transaction: transaction}, {Op: Tombstone, Key: key}}
	}
	switch {
	case statement == "DELETE":
		return deletion(key), nil
	case statement == "INSERT":
		return []Change{{Create, key, token, transaction}}, nil
	case oldKey != "":
		return append(deletion(number(oldKey)), Change{Create, key, token, transaction}), nil
	default:
		return []Change{{Update, key, token, transaction}}, nil
	}
}

// Delivered reads the records of the table's topic, which has one partition.
func Delivered(t testing.TB, records []*kgo.Record) []Change {
	t.Helper()
	changes := make([]Change, len(records))
	for i, record := range records {
		event := rig.Decode(t, record)
		var key, row struct{ ID, Token int64 }
		servers.Must(t, json.Unmarshal(record.Key, &key))
		if event.After != nil {
			servers.Must(t, json.Unmarshal(event.After, &row))
		}
		if row.Token != 0 && row.ID != key.ID {
			t.Fatalf("offset %d has the key %s but the row %s", record.Offset, record.Key, event.After)
		}
		changes[i] = Change{Op: Op(event.Op), Key: key.ID, Token: row.Token}
		if changes[i].Op != Read {
			changes[i].Transaction = event.Source.TxID
		}
	}
	return changes
}
