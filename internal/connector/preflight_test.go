//go:build integration

package connector

import (
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

func TestValidateLooksAtBothServersAndChangesNothing(t *testing.T) {
	db := servers.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY)")
	t.Setenv("ROLE", "private_role")
	worker := newWorker(t, config.Values{
		"bootstrap.servers": servers.SharedKafka(t).Address(), "config.providers": "env",
		"config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
	})
	values := with(config.Values(db.Connector()))

	equal(t, worker.Validate(t.Context(), values).Problems, nil)
	const created = "SELECT (SELECT count(*) FROM pg_publication) + (SELECT count(*) FROM pg_replication_slots)"
	equal(t, servers.Value[int](t, db, created), 0)

	values["database.user"] = "${env:ROLE}"
	values["topic.creation.default.replication.factor"] = "3"
	problems := worker.Validate(t.Context(), values).Problems
	if len(problems) != 2 || !strings.Contains(problems[0].Message, `authentication failed for user "${env:ROLE}"`) ||
		problems[1].Property != "topic.creation.default.replication.factor" || strings.Contains(problems[0].Message, "private_role") {
		t.Errorf("got %v", problems)
	}
}
