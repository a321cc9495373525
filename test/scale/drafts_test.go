//go:build integration && soak

package scale

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/servers"
)

const draftTables = 5000

func TestSoakDraftListsAndMapsThousandsOfTables(t *testing.T) {
	postgres, maria := servers.SharedPostgres(t).NewDatabase(t), servers.SharedMariaDB(t).NewDatabase(t)
	const batch = 250
	for first := 0; first < draftTables; first += batch {
		var script strings.Builder
		for number := range batch {
			fmt.Fprintf(&script, "CREATE TABLE t%d (id int PRIMARY KEY, a varchar(9), b numeric(7,2), c date);", first+number)
		}
		postgres.Exec(t, script.String())
		maria.Exec(t, script.String())
	}
	worker := servers.NewWorker(t, servers.SharedKafka(t), servers.WorkerOptions{})
	for _, config := range []servers.Properties{postgres.Connector(), maria.Connector()} {
		all := draft{Config: config, Destination: "kafka"}
		for _, path := range []string{"/drafts/tables", "/drafts/types"} {
			started := time.Now()
			reply, err := worker.Expect(t.Context(), http.MethodPost, path, all)
			servers.Must(t, err)
			t.Logf("%s: %s took %s", config["connector.class"], path, time.Since(started))
			var found draft
			servers.Must(t, json.Unmarshal(reply.Body, &found))
			if len(found.Tables) != draftTables {
				t.Fatalf("%s gave %d tables: %.500s", path, len(found.Tables), reply.Body)
			}
			all.Tables = found.Tables
		}
	}
}

// draft is the body of a call under /drafts. Replies name their tables in the same way.
type draft struct {
	Config      servers.Properties `json:"config"`
	Destination string             `json:"destination"`
	Tables      []struct {
		Schema string `json:"schema"`
		Table  string `json:"table"`
	} `json:"tables"`
}
