//go:build integration

package replica

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// The bodies are stored out of line, so an update leaves them out of the log. No id of
// a step comes twice and no step changes, so a lost change stays visible.
const createFiles = `
	CREATE TABLE files (id int PRIMARY KEY, revision int NOT NULL, body text NOT NULL);
	ALTER TABLE files ALTER body SET STORAGE EXTERNAL;
	CREATE TABLE steps (id serial PRIMARY KEY);
	CREATE TABLE drafts (id serial PRIMARY KEY);
	INSERT INTO files SELECT id, 0, repeat(md5(id::text), 100) FROM generate_series(1, 60) id;
	INSERT INTO steps DEFAULT VALUES; INSERT INTO drafts DEFAULT VALUES;`

// churnFiles rewrites, renumbers, deletes, reinserts and truncates until stop is called.
func churnFiles(t *testing.T, source *servers.Database) (stop func()) {
	t.Helper()
	connection, err := source.Connect(t.Context())
	servers.Must(t, err)
	t.Cleanup(func() { _ = connection.Close(context.WithoutCancel(t.Context())) })
	return repeat(t, func(ctx context.Context) error {
		id, other := 1+rand.N(100), 1+rand.N(100)
		step := fmt.Sprintf("UPDATE files SET revision = revision + 1 WHERE id BETWEEN %d AND %[1]d + 3", id)
		switch draw := rand.N(100); {
		case draw == 0:
			step = "TRUNCATE drafts"
		case draw < 15:
			step = fmt.Sprintf("DELETE FROM files WHERE id = %d", id)
		case draw < 35:
			step = fmt.Sprintf(`INSERT INTO files VALUES (%d, 0, repeat(md5(random()::text), 100))
				ON CONFLICT (id) DO UPDATE SET body = excluded.body`, id)
		case draw < 65:
			step = fmt.Sprintf("UPDATE files SET id = %[2]d WHERE id = %[1]d AND NOT EXISTS (SELECT FROM files WHERE id = %[2]d)", id, other)
		}
		_, err := connection.Exec(ctx, step+"; INSERT INTO drafts DEFAULT VALUES; INSERT INTO steps DEFAULT VALUES")
		return err
	})
}

// awaitStep waits until the target has a step that is yet to be made.
func (r *replica) awaitStep() {
	r.t.Helper()
	const latest = "SELECT max(id) FROM steps"
	r.awaitAbove(latest, servers.Value[int64](r.t, r.source, latest))
}

func TestSoakClickHouseEqualsItsSourceAfterKillsOfEitherSide(t *testing.T) {
	eachRoute(t, func(t *testing.T, join func(*targets.Target) *replica) {
		server := servers.NewClickHouse(t)
		r := join(targets.InClickHouse(t, server.NewDatabase(t)))
		r.begin(createFiles)
		stop := churnFiles(t, r.source)
		for range 2 {
			r.awaitStep() // So each kill hits a pipeline that is delivering.
			r.kill()
			r.start()
			r.awaitStep()
			servers.Must(t, server.Kill())
			servers.Must(t, server.Start(t.Context()))
		}
		r.awaitStep()
		stop()
		r.awaitEqual()
	})
}

func TestClickHouseLosesRowsThatWereDeletedDuringAnInterruptedCopy(t *testing.T) {
	t.Parallel()
	r, mirror := newMirrored(t, targets.ClickHouse)
	proxy := intercept(t, &mirror.source)
	r.exec("CREATE TABLE pages (id int PRIMARY KEY, body text); INSERT INTO pages SELECT id, repeat(md5(id::text), 50) FROM generate_series(1, 30000) id")
	proxy.HoldAfter(40 << 20) // Of 46 MB.
	r.start()
	r.awaitAbove("SELECT count() FROM pages", 0)
	r.await(proxy.Holding)
	r.kill()
	proxy.Sever()
	r.exec("DELETE FROM pages WHERE id % 100 > 0; UPDATE pages SET body = 'new' WHERE id = 100")
	r.start()
	r.awaitEqual()
}

func TestThawedWriterChangesNothingInClickHouse(t *testing.T) {
	t.Parallel()
	r, mirror := newMirrored(t, targets.ClickHouse)
	r.begin(createFiles)
	r.follow("UPDATE files SET revision = 1")
	zombie := mirror.command
	servers.Must(t, zombie.Freeze())

	// The zombie will find these changes waiting in its socket.
	r.exec(`UPDATE files SET revision = 2; DELETE FROM files WHERE id = 1; INSERT INTO files VALUES (61, 2, '');
		INSERT INTO drafts VALUES (2); TRUNCATE drafts; TRUNCATE steps; INSERT INTO steps VALUES (2)`)
	r.replace(mirror)
	r.follow(`UPDATE files SET revision = 3; DELETE FROM files WHERE id = 61; INSERT INTO files VALUES (1, 3, '');
		INSERT INTO drafts VALUES (3); TRUNCATE steps`)

	servers.Must(t, zombie.Thaw())
	zombie.WantExit(t, servers.ExitFenced)
	servers.Must(t, compare(t.Context(), r.source, r.target))
	r.follow("UPDATE files SET revision = 4")
}
