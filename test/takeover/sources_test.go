//go:build integration

package takeover

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

const (
	numberLast   = "ALTER TABLE journal MODIFY number INT AFTER negative"
	negativeLast = "ALTER TABLE journal MODIFY negative INT AFTER number"
)

func TestSoakMySQLAndMongoDBMoveAndPostgresHasAShadow(t *testing.T) {
	debezium := newSharedDebezium(t, "mysql", "mongodb")
	sideBySide(t, map[string]func(*testing.T){
		"MySQL":   func(t *testing.T) { moveMySQL(newMySQLJournal(t, servers.SharedMySQL(t), debezium)) },
		"MongoDB": func(t *testing.T) { moveMongoDB(newMongoDBJournal(t, debezium)) },
		"shadow":  func(t *testing.T) { shadowPostgres(t, debezium) },
	})
}

// sideBySide runs subtests at once, whatever -parallel says, since they mostly wait.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	ended := make(chan bool)
	for name, test := range tests {
		go func() { ended <- t.Run(name, test) }()
	}
	for range tests {
		<-ended
	}
}

// moveMySQL goes there and back under writes. Each side runs DDL that only it sees, and is stopped before DDL that lies
// between its position and the move.
func moveMySQL(j *journal) {
	j.startOnDebezium()
	stop := j.churn()
	j.Exec("ALTER TABLE journal ADD flag BOOLEAN NOT NULL DEFAULT true")
	j.Exec(numberLast)
	j.awaitWrites()
	j.stopBefore(negativeLast)
	j.move()

	j.Exec(numberLast)
	j.Exec(`CREATE TABLE varied (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, size ENUM('s','it''s') CHARSET latin1 DEFAULT 's',
		price NUMERIC(8,2) DEFAULT -1.5, seen TIMESTAMP(3) NULL DEFAULT NOW(3) ON UPDATE NOW(3), bits BIT(3) DEFAULT b'101',
		name VARCHAR(9) CHARSET latin1 COMMENT 'it''s', raw VARBINARY(4), tags SET('a','b'), born YEAR, UNIQUE (name))`)
	const insert = "SET NAMES utf8mb4; INSERT INTO varied (id, size, seen, name, raw, tags, born) " +
		"VALUES (1, 'it''s', '2020-01-02 03:04:05.678', 'é', x'ff', 'a,b', 1999); DELETE FROM varied"
	j.Exec(insert)
	j.awaitWrites()
	j.stopBefore(negativeLast)
	j.move()

	j.Exec(insert)
	stop()
	j.awaitWrites()
	j.check()
	j.wantSameRows("varied")
	j.wantDefinitions(numberLast, 2)
	j.wantDefinitions(negativeLast, 2)
}

// stopBefore stops the connector, and then writes on both sides of a statement.
func (j *journal) stopBefore(statement string) {
	j.t.Helper()
	j.Stop()
	servers.Must(j.t, j.write(j.t.Context(), 2))
	j.Exec(statement)
	servers.Must(j.t, j.write(j.t.Context(), 2))
}

// wantSameRows compares the row that Rowtide saw inserted into a table with the one that Debezium did.
func (j *journal) wantSameRows(table string) {
	j.t.Helper()
	var rows [][]byte
	j.Await(func(context.Context) error {
		rows = nil
		for _, record := range j.Records(j.Topic(table)) {
			if row, _, _ := bytes.Cut(record.Value, []byte(`"source"`)); bytes.HasPrefix(row, []byte(`{"before":null`)) {
				rows = append(rows, row)
			}
		}
		if len(rows) != 2 {
			return fmt.Errorf("table %s has the inserts %s, want two", table, rows)
		}
		return nil
	})
	if !bytes.Equal(rows[0], rows[1]) {
		j.t.Errorf("Rowtide wrote %s and Debezium %s", rows[0], rows[1])
	}
}

// definitions counts a statement on the schema change topic, where Debezium also tells of other tests' databases.
func (j *journal) definitions(statement string) (count int) {
	for _, record := range j.Records(j.Name) {
		if bytes.Contains(record.Value, []byte(statement)) && bytes.Contains(record.Key, []byte(`"`+j.Name+`"`)) {
			count++
		}
	}
	return count
}

func (j *journal) wantDefinitions(statement string, want int) {
	j.t.Helper()
	if count := j.definitions(statement); count != want {
		j.t.Errorf("the schema change topic has %q %d times, want %d", statement, count, want)
	}
}

func moveMongoDB(j *journal) {
	j.startOnDebezium()
	stop := j.churn()
	for side := range 2 {
		j.Exec(`{"createIndexes":"journal","indexes":[{"key":{"field%d":1},"name":"index%[1]d"}]}`, side)
		j.awaitWrites()
		j.move()
	}
	stop()
	j.check()
}
