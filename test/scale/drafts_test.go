//go:build integration && soak

package scale

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/draft"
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
	worker, _ := connector.NewDefaults(config.Values{"bootstrap.servers": "localhost:1"})
	desk := draft.Desk{Worker: worker}
	for _, values := range []config.Values{config.Values(postgres.Connector()), config.Values(maria.Connector())} {
		all, started := draft.Draft{Config: values, Destination: "kafka"}, time.Now()
		inventory, err := desk.Tables(t.Context(), all)
		if err != nil || len(inventory.Tables) != draftTables {
			t.Fatalf("%d tables were listed: %v, %v", len(inventory.Tables), inventory.Problems, err)
		}
		listed := time.Since(started)
		for _, table := range inventory.Tables {
			all.Tables = append(all.Tables, draft.Choice{Name: table.Name})
		}
		mapping, err := desk.Types(t.Context(), all)
		if err != nil || len(mapping.Tables) != draftTables {
			t.Fatalf("%d tables were mapped: %v, %v", len(mapping.Tables), mapping.Problems, err)
		}
		t.Logf("%s: listed in %s, mapped in %s", values["connector.class"], listed, time.Since(started)-listed)
	}
}
