//go:build integration

package sql

import (
	"database/sql"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) {
	databases[schema.PostgreSQL] = func(t *testing.T) (string, *sql.DB, error) {
		url := servers.SharedPostgres(t).NewDatabase(t).URL()
		pool, err := sql.Open("pgx", url)
		return url, pool, err
	}
	for dialect, shared := range map[schema.Dialect]func(testing.TB) *servers.MySQL{
		schema.MySQL: servers.SharedMySQL, schema.MariaDB: servers.SharedMariaDB,
	} {
		databases[dialect] = func(t *testing.T) (string, *sql.DB, error) {
			database := shared(t).NewDatabase(t)
			pool, err := database.Open()
			return database.URL(), pool, err
		}
	}
	servers.Main(m)
}
