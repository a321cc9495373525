//go:build integration && unix

package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// user has a database of orders, a working folder and a state folder.
type user struct {
	*testing.T
	shop   *servers.Database
	folder string
}

func newUser(t *testing.T) *user {
	t.Helper()
	u := &user{t, servers.SharedPostgres(t).NewDatabase(t), t.TempDir()}
	u.shop.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders VALUES (1, 'first')")
	return u
}

// process is a rowtide command whose output goes to files.
type process struct {
	*testing.T
	*exec.Cmd
}

func (u *user) command(arguments ...string) process {
	u.Helper()
	binary, err := servers.Binary(u.Context())
	servers.Must(u, err)
	command, logs := exec.CommandContext(u.Context(), binary, arguments...), u.TempDir()
	command.Dir, command.Env = u.folder, append(os.Environ(), "XDG_STATE_HOME="+u.folder)
	command.Stdout, err = os.Create(filepath.Join(logs, "stdout"))
	servers.Must(u, err)
	command.Stderr, err = os.Create(filepath.Join(logs, "stderr"))
	servers.Must(u, err)
	return process{u.T, command}
}

func (u *user) start(arguments ...string) process {
	u.Helper()
	started := u.command(arguments...)
	servers.Must(u, started.Start())
	return started
}

// catchUp runs a pipeline until it has caught up.
func (u *user) catchUp(arguments ...string) process {
	u.Helper()
	return u.start(append([]string{"run", "--until-caught-up"}, arguments...)...).exits(0, "caught up")
}

func (u *user) write(name string, config servers.Properties) string {
	u.Helper()
	content, err := json.Marshal(config)
	servers.Must(u, err)
	servers.Must(u, os.WriteFile(filepath.Join(u.folder, name), content, 0o600))
	return name
}

// leftAtSource counts slots and publications.
func (u *user) leftAtSource() int {
	return servers.Value[int](u, u.shop, `SELECT (SELECT count(*) FROM pg_publication) +
		(SELECT count(*) FROM pg_replication_slots WHERE database = current_database())`)
}

func (p process) read(file *os.File) string {
	content, err := os.ReadFile(file.Name())
	servers.Must(p.T, err)
	return string(content)
}

func (p process) printed() string { return p.read(p.Stdout.(*os.File)) }

func (p process) logged() string { return p.read(p.Stderr.(*os.File)) }

func (p process) exits(status int, logging string) process {
	p.Helper()
	_ = p.Wait() // The status is looked at below.
	log := p.logged()
	if got := p.ProcessState.ExitCode(); got != status || !strings.Contains(log, logging) || strings.Contains(log, servers.PostgresPassword) {
		p.Fatalf("%v exited with %d, want %d and %q and no password:\n%s", p.Args[1:], got, status, logging, log)
	}
	return p
}

func (p process) logs(text string) process {
	p.Helper()
	servers.Eventually(p.T, func(context.Context) error {
		if log := p.logged(); !strings.Contains(log, text) {
			return fmt.Errorf("no %q in:\n%s", text, log)
		}
		return nil
	})
	return p
}

// prints compares each event's operation and new row.
func (p process) prints(want ...string) {
	p.Helper()
	var got []string
	for line := range strings.Lines(p.printed()) {
		var event struct {
			Op    string
			After json.RawMessage
		}
		servers.Must(p.T, json.Unmarshal([]byte(line), &event))
		got = append(got, event.Op+" "+string(event.After))
	}
	if !slices.Equal(got, want) {
		p.Errorf("printed %q, want %q", got, want)
	}
}

func expectRows(t *testing.T, db *servers.Database, table, want string) {
	t.Helper()
	if got := servers.Value[string](t, db, "SELECT coalesce(string_agg(t::text, ' ' ORDER BY id), '') FROM "+table+" t"); got != want {
		t.Errorf("%s holds %s, want %s", table, got, want)
	}
}

func TestPrintingResumesUntilThePipelineIsRemoved(t *testing.T) {
	u := newUser(t)
	source := u.shop.URL()
	u.catchUp(source).prints(`r {"id":1,"note":"first"}`)
	u.shop.Exec(t, "INSERT INTO orders VALUES (2, E'two\\nlines'); DELETE FROM orders WHERE id = 1")
	u.catchUp(source).prints(`c {"id":2,"note":"two\nlines"}`, "d null")
	u.catchUp(source).prints()

	running := u.start("run", source).logs("committing")
	u.start("run", source).exits(exitInUse, "another Rowtide process")
	u.start("remove", source, "--yes").exits(exitFailure, "in use")
	servers.Must(t, running.Process.Signal(os.Interrupt))
	running.exits(0, "rowtide remove 'postgres://postgres:********@")

	u.start("remove", source).exits(exitUsage, "give --yes")
	if left := u.leftAtSource(); left != 2 {
		t.Errorf("%d of the slot and the publication are left without consent", left)
	}
	u.start("remove", source, "--yes").exits(0, "drops its stored position and slot rowtide_")
	if left := u.leftAtSource(); left != 0 {
		t.Errorf("%d slots and publications are left", left)
	}
	u.catchUp(source).prints(`r {"id":2,"note":"two\nlines"}`)
}

func TestLostHistoryAndDamagedStateStop(t *testing.T) {
	u := newUser(t)
	u.catchUp(u.shop.URL(), "--name", "lost")
	u.shop.AwaitIdleSlots(t)
	u.shop.Exec(t, "SELECT pg_drop_replication_slot('rowtide_lost')")
	u.start("run", u.shop.URL(), "--name", "lost").exits(exitHistoryLost, "is missing").prints()

	servers.Must(t, os.Truncate(filepath.Join(u.folder, "rowtide", "positions", "rowtide_lost.json"), 20))
	u.start("run", u.shop.URL(), "--name", "lost").exits(exitFailure, "damaged").prints()
}

func TestClosedPipeEndsAnIdlePipeline(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	servers.Must(t, err)
	running := u.command("run", u.shop.URL())
	running.Stdout = writer
	servers.Must(t, running.Start())
	servers.Must(t, writer.Close())
	_, err = bufio.NewReader(reader).ReadString('\n')
	servers.Must(t, err)
	servers.Must(t, reader.Close())
	running.exits(0, "standard output was closed")
}

func TestCheckPrintsRemediesAndOnlyANewPipelineIsRefused(t *testing.T) {
	u := newUser(t)
	u.start("check", u.shop.URL()).exits(0, "")
	if left := u.leftAtSource(); left != 0 {
		t.Errorf("check created %d slots and publications", left)
	}
	u.catchUp(u.shop.URL())

	const remedy = "REPLICA IDENTITY FULL"
	u.shop.Exec(t, "CREATE TABLE keyless (id int)")
	check := u.start("check", u.shop.URL(), "--name", "new").exits(exitFailure, "1 problem")
	if printed := check.printed(); !strings.Contains(printed, remedy) {
		t.Errorf("check printed %s", printed)
	}
	u.start("run", u.shop.URL(), "--name", "new").exits(exitFailure, remedy)
	u.start("run", u.shop.URL()).logs("committing").logs(remedy)

	wrong := strings.Replace(u.shop.URL(), servers.PostgresPassword, "x"+servers.PostgresPassword, 1)
	u.start("run", wrong, "--name", "new").exits(exitFailure, "database.password")
	u.start(u.shop.URL()).exits(exitUsage, "there is no command")
	u.start("run").exits(exitUsage, "--help")
}

func TestMirrorAppliesTheSourceFilesMasksAndIsCopiedAgainOnceRecreated(t *testing.T) {
	u := newUser(t)
	replica := u.shop.Server.NewDatabase(t)
	source := u.write("source.json", u.shop.Connector().With(servers.Properties{
		"column.mask.with.3.chars": "public.orders.note", "heartbeat.interval.ms": "1", "provide.transaction.metadata": "true",
	}))
	u.catchUp(source, replica.URL())
	u.shop.Exec(t, "INSERT INTO orders VALUES (2, 'second'); DELETE FROM orders WHERE id = 1")
	u.catchUp(source, replica.URL())
	expectRows(t, replica, "orders", "(2,***)")

	replica.Exec(t, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	u.catchUp(source, replica.URL())
	expectRows(t, replica, "orders", "(2,***)")
}

func TestCheckSeesAFilledTableInTheMirrorAndCreatesNoFile(t *testing.T) {
	u := newUser(t)
	replica := u.shop.Server.NewDatabase(t)
	replica.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders VALUES (9, 'mine')")
	u.start("run", u.shop.URL(), replica.URL()).exits(exitFailure, "orders")
	expectRows(t, replica, "orders", "(9,mine)")

	u.start("check", u.shop.URL(), "sqlite:shop.db").exits(0, "")
	if left, err := os.ReadDir(u.folder); len(left) > 0 || u.leftAtSource() > 0 {
		t.Errorf("left %v here and %d at the source: %v", left, u.leftAtSource(), err)
	}
}

func TestSinkFileGetsOnlyItsTopics(t *testing.T) {
	u := newUser(t)
	u.shop.Exec(t, "CREATE TABLE others (id int PRIMARY KEY, note text); INSERT INTO others VALUES (7, 'other')")
	replica := u.shop.Server.NewDatabase(t)
	sink := u.write("sink.json", servers.Properties{
		"connector.class": "JdbcSinkConnector", "topics": "cdc.public.orders", "collection.name.format": "copy",
		"connection.url":      "jdbc:postgresql://" + replica.Server.Address() + "/" + replica.Name,
		"connection.username": servers.PostgresUser, "connection.password": servers.PostgresPassword,
		"insert.mode": "upsert", "primary.key.mode": "record_key", "schema.evolution": "basic",
	})
	u.start("run", u.shop.URL(), sink).exits(exitFailure, "topics takes none")
	u.catchUp(u.shop.URL()+"?topic.prefix=cdc", sink)
	expectRows(t, replica, "copy", "(1,first)")
}

func TestKafkaServesAsEitherEnd(t *testing.T) {
	u := newUser(t)
	broker, replica := "kafka://"+servers.SharedKafka(t).Address(), u.shop.Server.NewDatabase(t)
	topic := broker + "/" + u.shop.Name + ".public.orders"
	u.catchUp(u.shop.URL(), broker)
	u.catchUp(topic).prints(`r {"id":1,"note":"first"}`)
	u.catchUp(topic, replica.URL())
	u.shop.Exec(t, "INSERT INTO orders VALUES (2, 'second'); DELETE FROM orders WHERE id = 1")
	u.catchUp(u.shop.URL(), broker)
	u.catchUp(topic).prints(`c {"id":2,"note":"second"}`, "d null")
	u.catchUp(topic, replica.URL())
	expectRows(t, replica, "orders", "(2,second)")

	u.start("remove", u.shop.URL(), broker, "--yes").exits(0, "")
	u.catchUp(u.shop.URL(), broker)
	u.catchUp(topic).prints(`r {"id":2,"note":"second"}`)
}

func TestEstablishedPipelineWaitsOutAnOutageAtItsStart(t *testing.T) {
	server := servers.NewPostgres(t, servers.PostgresOptions{})
	u := &user{t, server.Admin(), t.TempDir()}
	u.catchUp(u.shop.URL())
	servers.Must(t, server.Stop())
	u.start("run", u.shop.URL(), "--name", "new").exits(exitFailure, "cannot be checked")

	interrupted := u.start("run", u.shop.URL(), "--until-caught-up").logs("retrying")
	servers.Must(t, interrupted.Process.Signal(os.Interrupt))
	interrupted.exits(exitInterrupted, "rowtide remove")

	waiting := u.start("run", u.shop.URL(), "--until-caught-up").logs("retrying")
	servers.Must(t, server.Start(t.Context()))
	waiting.exits(0, "recovered")
}
