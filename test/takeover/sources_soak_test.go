//go:build integration && soak

package takeover

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestSoakOtherSourcesMoveAndHaveShadows(t *testing.T) {
	debezium := newSharedDebezium(t, "mysql", "mariadb", "mongodb")
	for name, shared := range map[string]func(testing.TB) *servers.MySQL{
		"MySQL": servers.SharedMySQL, "MySQL without GTIDs": servers.SharedMySQLWithoutGTIDs, "MariaDB": servers.SharedMariaDB,
	} {
		t.Run(name, func(t *testing.T) {
			tests := map[string]func(*testing.T){}
			for name, test := range map[string]func(*journal){
				"there and back": moveMySQL, "inside transactions": moveInsideTransactions, "right after DDL": moveAfterDDL,
				"begun on Rowtide": moveFromRowtide,
			} {
				tests[name] = func(t *testing.T) { test(newMySQLJournal(t, shared(t), debezium)) }
			}
			sideBySide(t, tests)
			// Alone, since Debezium would tell of the others' DDL, which is a difference.
			t.Run("shadow", func(t *testing.T) { shadowJournal(newMySQLJournal(t, shared(t), debezium)) })
		})
	}
	sideBySide(t, map[string]func(*testing.T){
		"MongoDB inside transactions": func(t *testing.T) { moveInsideTransactions(newMongoDBJournal(t, debezium)) },
		"MongoDB shadow":              func(t *testing.T) { shadowJournal(newMongoDBJournal(t, debezium)) },
	})
}

// moveInsideTransactions has each side stop with a part of a large transaction delivered.
func moveInsideTransactions(j *journal) {
	// Rowtide delivers a part only of what is too large to hold, and then while it reads that for the second time.
	rows, allowances := 6000, []int{5 << 20, 18 << 20}
	if _, ofMySQL := j.Source.(rig.MySQL); ofMySQL {
		j.Exec("ALTER TABLE journal ADD filler VARCHAR(1000) DEFAULT '%01000d'", 0)
	} else {
		j.Config["mongodb.connection.string"] += "&directConnection=true"
		rows, allowances = 300, []int{18 << 20, 18 << 20}
	}
	proxy := j.Intercept()
	j.startOnDebezium()
	for _, allowance := range allowances {
		proxy.Spare(100 << 10)
		proxy.HoldAfter(allowance)
		before := int(j.last.Load())
		servers.Must(j.t, j.write(j.t.Context(), rows))
		j.awaitNumber(before + 1)
		if j.Worker == j.debezium { // As migrate does, since Kafka Connect may stop a busy task short of storing its offset.
			servers.Must(j.t, j.Worker.Control(j.t.Context(), j.Name, "pause"))
			j.AwaitState(servers.Paused)
		}
		j.Stop()
		proxy.Sever()
		delivered := j.delivered()
		if j.t.Logf("stopped after write %d, at %s", delivered, j.Offset()); delivered == before+rows {
			j.t.Errorf("the whole transaction was delivered before the stop")
		}
		j.move()
	}
	j.check()
}

// moveAfterDDL has a statement be the last thing that each side delivers, and then the end of a transaction.
func moveAfterDDL(j *journal) {
	j.Config["provide.transaction.metadata"] = "true"
	j.startOnDebezium()
	servers.Must(j.t, j.write(j.t.Context(), journalKeys))
	for _, statement := range []string{numberLast, negativeLast} {
		j.Exec(statement)
		j.awaitDefinition(statement)
		j.move()
	}
	j.move()
	j.check()
	j.wantDefinitions(numberLast, 1)
	j.wantDefinitions(negativeLast, 1)
	ended := map[string]bool{}
	for _, record := range j.Records(j.Name + ".transaction") {
		var boundary struct{ Status, ID string }
		servers.Must(j.t, json.Unmarshal(record.Value, &boundary))
		if boundary.Status == "END" && ended[boundary.ID] {
			j.t.Errorf("transaction %s ends twice", boundary.ID)
		}
		ended[boundary.ID] = boundary.Status == "END"
	}
}

func (j *journal) awaitDefinition(statement string) {
	j.Await(func(context.Context) error {
		if j.definitions(statement) == 0 {
			return fmt.Errorf("the schema change topic lacks %q", statement)
		}
		return nil
	})
}

// moveFromRowtide has neither a server id nor a history topic to begin with.
func moveFromRowtide(j *journal) {
	delete(j.Config, "database.server.id")
	servers.Must(j.t, j.write(j.t.Context(), 1))
	j.Start()
	stop := j.churn()
	j.Exec(numberLast)
	j.awaitWrites()
	secrets := filepath.Join(j.t.TempDir(), "secrets.properties")
	servers.Must(j.t, os.WriteFile(secrets, []byte("database.password="+servers.MySQLPassword), 0o600))
	j.move("--bootstrap-server", j.Kafka.Address(), "--secrets", secrets)
	j.Exec(negativeLast)
	j.awaitWrites()
	j.stopBefore(numberLast)
	j.move()
	stop()
	j.check()
}

func shadowJournal(j *journal) {
	j.startOnDebezium()
	if _, ofMySQL := j.Source.(rig.MySQL); ofMySQL {
		j.Exec("ALTER TABLE journal ADD flag BOOLEAN NOT NULL DEFAULT true")
		j.awaitWrites()
	}
	stop := j.churn()
	j.wantShadow(0, "no difference", j.awaitWrites)
	stop()
	j.check()
}
