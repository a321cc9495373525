//go:build integration

package binlog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// fixture is a database with a table t, and the place in the log after its creation. The tests take turns, so they may
// change the shared servers for as long as they run.
type fixture struct {
	*testing.T
	db    *servers.MySQLDatabase
	from  Position
	gtids *GTIDSet
}

func newFixture(t *testing.T, server *servers.MySQL) *fixture {
	f := &fixture{T: t, db: server.NewDatabase(t)}
	f.exec("CREATE TABLE t (id tinyint PRIMARY KEY, note longtext)")
	f.from, f.gtids = f.current()
	return f
}

func onBoth(t *testing.T, test func(f *fixture)) {
	t.Run("MySQL", func(t *testing.T) { test(newFixture(t, servers.SharedMySQL(t))) })
	t.Run("MariaDB", func(t *testing.T) { test(newFixture(t, servers.SharedMariaDB(t))) })
}

func (f *fixture) exec(script string) { f.db.Exec(f, script) }

func (f *fixture) setGlobal(name, value string) {
	before := f.db.Rows(f, "SELECT @@global."+name)[0][0]
	f.exec(fmt.Sprintf("SET GLOBAL %s = %s", name, value))
	f.Cleanup(func() {
		servers.Must(f, f.db.Run(context.Background(), fmt.Sprintf("SET GLOBAL %s = %s", name, before)))
	})
}

func (f *fixture) connect() *myconnect.Conn {
	settings := myconnect.Settings{
		Host: servers.Host, Port: uint16(f.db.Server.Port()), User: servers.MySQLCaptureUser, Password: servers.MySQLPassword,
	}
	conn, err := settings.Connect(f.Context())
	servers.Must(f, err)
	f.Cleanup(conn.Close)
	return conn
}

func (f *fixture) current() (Position, *GTIDSet) {
	position, gtids, err := Current(f.Context(), f.connect())
	servers.Must(f, err)
	return position, gtids
}

func (f *fixture) dump(request Request) *Reader {
	ctx, cancel := context.WithTimeout(f.Context(), servers.Patience)
	f.Cleanup(cancel)
	reader, err := Dump(ctx, f.connect(), request)
	servers.Must(f, err)
	return reader
}

// each passes on events up to the end of the log.
func (f *fixture) each(request Request, use func(*Event)) {
	for reader := f.dump(request); ; {
		event, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		servers.Must(f, err)
		use(event)
	}
}

// story tells what changed, in the same words for both flavours.
func (f *fixture) story(request Request) []string {
	var lines []string
	f.each(request, func(event *Event) {
		if line := tell(event.Body); line != "" && line != "BEGIN" {
			lines = append(lines, line)
		}
	})
	return lines
}

func (f *fixture) failure(request Request) error {
	for reader := f.dump(request); ; {
		if _, err := reader.Next(); err != nil {
			return err
		}
	}
}

func untilHeartbeat(t *testing.T, reader *Reader) *Event {
	for {
		event, err := reader.Next()
		servers.Must(t, err)
		if progress, is := event.Body.(*Progress); is && progress.Heartbeat {
			return event
		}
	}
}

// rowOf is the image of a row of t whose note is of ASCII.
func rowOf(id byte, note string) string {
	return string([]byte{id, byte(len(note)), byte(len(note) >> 8), byte(len(note) >> 16), byte(len(note) >> 24)}) + note
}

// images leaves out each image's bitmap of nulls, whose spare bits differ between flavours.
func (f *fixture) images(request Request) (images []string) {
	f.each(request, func(event *Event) {
		rows, is := event.Body.(*Rows)
		if !is {
			return
		}
		for in := (cursor{rest: rows.Images}); in.more(); {
			in.byte()
			images = append(images, rowOf(in.byte(), string(in.take(in.uint(4)))))
		}
	})
	return images
}

func TestChangesComeInOrderFromAPositionOrFromGTIDs(t *testing.T) { onBoth(t, readsChanges) }

func readsChanges(f *fixture) {
	f.exec(`INSERT INTO t VALUES (1, 'one'); FLUSH BINARY LOGS;
		BEGIN; UPDATE t SET note = 'uno'; DELETE FROM t; COMMIT; ALTER TABLE t COMMENT 'x'`)
	for _, request := range []Request{{From: f.from}, {GTIDs: f.gtids}} {
		equal(f, f.story(request), []string{"insert t", "commit", "update t", "delete t", "commit", "ALTER TABLE t COMMENT 'x'"})
		equal(f, f.images(request), []string{rowOf(1, "one"), rowOf(1, "one"), rowOf(1, "uno"), rowOf(1, "uno")})

		servers.Eventually(f, func(context.Context) error {
			before, _ := f.current()
			var reached Position
			gtids := f.gtids.Clone()
			f.each(request, func(event *Event) {
				reached = Position{event.File, event.End}
				if group, is := event.Body.(*Group); is {
					gtids.Add(group.GTID)
				}
			})
			end, executed := f.current()
			if end != before { // MariaDB logs a checkpoint of its own some time after a new file begins.
				return errors.New("the log grew while it was read")
			}
			equal(f, reached, end)
			equal(f, gtids.String(), executed.String())
			return nil
		})
	}
}

func TestSoakOtherReleasesAreRead(t *testing.T) {
	for _, version := range []servers.MySQLVersion{servers.MySQL57, servers.MySQL80, servers.MySQL9} {
		t.Run(string(version), func(t *testing.T) {
			server := servers.NewMySQL(t, servers.MySQLOptions{Version: version})
			readsChanges(newFixture(t, server))
			noticesPurge(newFixture(t, server))
			if version != servers.MySQL57 {
				describesColumns(newFixture(t, server))
			}
		})
	}
}

func TestStartThatTheProtocolCannotNameIsReachedByReading(t *testing.T) {
	f := newFixture(t, servers.SharedMySQL(t))
	f.exec("SET binlog_transaction_compression = ON; INSERT INTO t VALUES (1, repeat('a', 999))")
	start, _ := f.current()
	f.exec("DELETE FROM t")
	reader := f.dump(Request{From: Position{File: start.File}})
	reader.unreached = start
	description, err := reader.Next()
	servers.Must(t, err)
	equal(t, description.Body, Body(&Progress{Describes: true}))
	equal(t, description.End, start.Offset)
	group, err := reader.Next()
	servers.Must(t, err)
	equal(t, group.Start, start.Offset)
}

func TestEventsLieWhereTheServerSays(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("INSERT INTO t VALUES (1, 'one'); DROP TABLE t")
		var want []string
		for _, row := range f.db.Rows(f, fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", f.from.File, f.from.Offset)) {
			want = append(want, row[0]+" "+row[1]+" "+row[4])
		}
		for _, request := range []Request{{From: f.from}, {GTIDs: f.gtids}} {
			var got []string
			f.each(request, func(event *Event) {
				if event.Start >= f.from.Offset && event.End > event.Start {
					got = append(got, fmt.Sprint(event.File, " ", event.Start, " ", event.End))
				}
			})
			equal(f, got, want)
		}
	})
}

func TestIdleServerSendsHeartbeatsUntilTheContextEnds(t *testing.T) {
	onBoth(t, func(f *fixture) {
		ctx, cancel := context.WithCancel(f.Context())
		reader, err := Dump(ctx, f.connect(), Request{ServerID: 7, From: f.from, Heartbeat: 20 * time.Millisecond})
		servers.Must(f, err)
		event := untilHeartbeat(f.T, reader)
		equal(f, Position{event.File, event.End}, f.from)
		for !reader.Drained() {
			untilHeartbeat(f.T, reader)
		}
		cancel()
		for err == nil {
			_, err = reader.Next()
		}
		equal(f, err, context.Canceled)
	})
}

func TestCompressedAndHugeRowsArriveWhole(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const huge = 17 << 20
		f.setGlobal("max_allowed_packet", "67108864")
		f.exec(fmt.Sprintf("INSERT INTO t VALUES (1, repeat('a', %d))", huge))
		compress := "SET binlog_transaction_compression = ON;"
		if f.db.Server.MariaDB {
			f.setGlobal("log_bin_compress", "ON")
			compress = ""
		}
		before, _ := f.current()
		statement := "ALTER TABLE t COMMENT '" + strings.Repeat("c", 500) + "'"
		f.exec(compress + `BEGIN; INSERT INTO t VALUES (2, repeat('b', 3000000)); UPDATE t SET note = 'b' WHERE id = 2; COMMIT;
			INSERT INTO t VALUES (3, repeat('c', 1000));` + statement)
		if after, _ := f.current(); after.Offset-before.Offset > 100_000 {
			f.Fatalf("the log is not compressed: it grew from %v to %v", before, after)
		}
		long := rowOf(2, strings.Repeat("b", 3000000))
		want := []string{rowOf(1, strings.Repeat("a", huge)), long, long, rowOf(2, "b"), rowOf(3, strings.Repeat("c", 1000))}
		equal(f, slices.Equal(f.images(Request{From: f.from}), want), true)
		equal(f, f.story(Request{From: before}), []string{"insert t", "update t", "commit", "insert t", "commit", statement})
		f.db.Server.PurgeBinlogs(f)
	})
}

func TestFilesWithAndWithoutChecksumsAlternate(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.setGlobal("binlog_checksum", "NONE")
		f.exec("INSERT INTO t VALUES (1, 'a')")
		middle, gtids := f.current()
		f.exec("INSERT INTO t VALUES (2, 'b'); SET GLOBAL binlog_checksum = CRC32; INSERT INTO t VALUES (3, 'c')")
		want := []string{rowOf(1, "a"), rowOf(2, "b"), rowOf(3, "c")}
		equal(f, f.images(Request{From: f.from}), want)
		equal(f, f.images(Request{From: middle}), want[1:])
		equal(f, f.images(Request{GTIDs: gtids}), want[1:])
	})
}

func TestTableMapDescribesColumns(t *testing.T) { onBoth(t, describesColumns) }

func describesColumns(f *fixture) {
	f.setGlobal("binlog_row_metadata", "FULL")
	f.exec(`CREATE TABLE wide (y year, signed int NOT NULL, price decimal(9, 2) unsigned, place point, mood enum('a', 'b'),
		code char(200) NOT NULL, tags set('x', 'y') CHARSET latin1, old varchar(300) CHARSET latin1, flags bit(11), at time(3),
		PRIMARY KEY (code(5), signed)) COLLATE utf8mb4_bin; INSERT INTO wide (signed, code) VALUES (1, '')`)
	var got *TableMap
	f.each(Request{From: f.from}, func(event *Event) {
		if rows, is := event.Body.(*Rows); is {
			got = rows.Table
		}
	})
	const latin1, utf8mb4 = 8, 46
	got.Columns[3].Collation = 0 // Only MariaDB gives a geometry one.
	equal(f, got, &TableMap{Database: f.db.Name, Table: "wide", HasSigns: true, HasNames: true, PrimaryKey: []int{5, 1}, Columns: []Column{
		{Name: "y", Type: 13, Nullable: true, Unsigned: true},
		{Name: "signed", Type: 3},
		{Name: "price", Type: 246, Metadata: 9<<8 | 2, Nullable: true, Unsigned: true},
		{Name: "place", Type: 255, Metadata: 4, Nullable: true},
		{Name: "mood", Type: 254, Metadata: 247<<8 | 1, Nullable: true, Collation: utf8mb4, Members: []string{"a", "b"}},
		{Name: "code", Type: 254, Metadata: 0xce20, Collation: utf8mb4},
		{Name: "tags", Type: 254, Metadata: 248<<8 | 1, Nullable: true, Collation: latin1, Members: []string{"x", "y"}},
		{Name: "old", Type: 15, Metadata: 300, Nullable: true, Collation: latin1},
		{Name: "flags", Type: 16, Metadata: 1<<8 | 3, Nullable: true},
		{Name: "at", Type: 19, Metadata: 3, Nullable: true},
	}})
}

func TestStatementCarriesItsSession(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec(`SET NAMES latin1, sql_mode = 'ANSI_QUOTES', collation_server = utf8mb4_bin, explicit_defaults_for_timestamp = 1,
			time_zone = '+02:00', pseudo_thread_id = 77; CREATE TABLE "u" (at timestamp DEFAULT '2020-01-01')`)
		var got string
		f.each(Request{From: f.from}, func(event *Event) {
			if q, is := event.Body.(*Query); is {
				got = fmt.Sprintln(q.Database, q.ThreadID, q.SQLMode, q.ClientCollation, q.ServerCollation, q.ExplicitTimestampDefaults)
			}
		})
		equal(f, got, f.db.Name+" 77 4 8 46 true\n")
	})
}

func TestXATransactionIsNamedInBothPhases(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("XA START 'a', 'b', 5; INSERT INTO t VALUES (1, ''); XA END 'a', 'b', 5; XA PREPARE 'a', 'b', 5; XA COMMIT 'a', 'b', 5")
		const xid = "X'61',X'62',5"
		want := []string{"XA START " + xid, "insert t", "XA END " + xid, "prepare", "XA COMMIT " + xid}
		if f.db.Server.MariaDB {
			want = want[1:] // Its group stands for XA START.
		}
		equal(f, f.story(Request{From: f.from}), want)
	})
}

func TestRowsComeWithTheirStatementAndFlags(t *testing.T) {
	onBoth(t, func(f *fixture) {
		statement := "INSERT INTO t VALUES (1, '" + strings.Repeat("x", 300) + "')"
		setting := map[bool]string{false: "binlog_rows_query_log_events", true: "binlog_annotate_row_events"}[f.db.Server.MariaDB]
		f.exec("SET foreign_key_checks = 0, " + setting + " = ON;" + statement)
		var got []string
		f.each(Request{From: f.from}, func(event *Event) {
			switch body := event.Body.(type) {
			case *RowsQuery:
				got = append(got, string(body.Text))
			case *Rows:
				got = append(got, fmt.Sprint(body.SkipsForeignKeys))
			}
		})
		equal(f, got, []string{statement, "true"})
	})
}

func TestTaggedGTIDsAreReadAndResumedFrom(t *testing.T) {
	f := newFixture(t, servers.SharedMySQL(t))
	const tagged = "ffeeddcc-0000-1111-2222-333344445555:nightly:70000"
	f.exec("SET gtid_next = '" + tagged + "'; INSERT INTO t VALUES (1, 'a'); SET gtid_next = AUTOMATIC; FLUSH BINARY LOGS")
	_, middle := f.current()
	f.exec("INSERT INTO t VALUES (2, 'b')")
	var groups []Group
	var preceding string
	f.each(Request{From: f.from}, func(event *Event) {
		switch body := event.Body.(type) {
		case *Group:
			groups = append(groups, *body)
		case *Preceding:
			preceding = body.GTIDs.String()
		}
	})
	equal(t, groups[0].GTID.String(), tagged)
	for _, group := range groups {
		equal(t, time.Since(group.FirstCommitted).Abs() < time.Hour, true)
	}
	equal(t, preceding, middle.String())
	equal(t, f.images(Request{GTIDs: middle}), []string{rowOf(2, "b")})
}

func TestTransactionsWithoutGTIDsAreAnonymous(t *testing.T) {
	f := newFixture(t, servers.NewMySQL(t, servers.MySQLOptions{NoGTIDs: true}))
	f.exec("INSERT INTO t VALUES (1, 'a')")
	var gtids []GTID
	f.each(Request{From: f.from}, func(event *Event) {
		if group, is := event.Body.(*Group); is {
			gtids = append(gtids, group.GTID)
		}
	})
	equal(t, gtids, []GTID{{}})
	if err := f.failure(Request{GTIDs: f.gtids}); !strings.Contains(err.Error(), "gtid_mode has changed") {
		t.Errorf("got %v", err)
	}
}

func TestPartialUpdateIsMarked(t *testing.T) {
	f := newFixture(t, servers.SharedMySQL(t))
	f.exec(`CREATE TABLE j (doc json, KEY ((CAST(doc->'$.tags' AS char(9) ARRAY))), at time(2));
		INSERT INTO j VALUES (json_object('a', 1, 'b', repeat('x', 99)), NULL)`)
	from, _ := f.current()
	f.exec("SET binlog_row_value_options = PARTIAL_JSON; UPDATE j SET doc = json_set(doc, '$.a', 2)")
	equal(t, f.story(Request{From: from}), []string{"partial update j", "commit"})
}

func TestMariaDBResumesInEachDomain(t *testing.T) {
	f := newFixture(t, servers.SharedMariaDB(t))
	f.exec("SET gtid_domain_id = 9; INSERT INTO t VALUES (1, 'a'); SET gtid_domain_id = 0; INSERT INTO t VALUES (2, 'b')")
	_, middle := f.current()
	f.exec("INSERT INTO t VALUES (3, 'c'); SET gtid_domain_id = 9; INSERT INTO t VALUES (4, 'd')")
	equal(t, f.images(Request{GTIDs: middle}), []string{rowOf(3, "c"), rowOf(4, "d")})
}

func TestMariaDBAlterInTwoPhasesTakesEffectOnce(t *testing.T) {
	f := newFixture(t, servers.SharedMariaDB(t))
	f.exec("SET binlog_alter_two_phase = ON; ALTER TABLE t ADD n int")
	equal(t, f.story(Request{From: f.from}), []string{"tentative", "ALTER TABLE t ADD n int", "ALTER TABLE t ADD n int"})
}

func TestPurgedLogIsLostHistory(t *testing.T) { onBoth(t, noticesPurge) }

func noticesPurge(f *fixture) {
	f.exec("INSERT INTO t VALUES (1, 'a')")
	f.db.Server.PurgeBinlogs(f)
	for _, request := range []Request{{From: f.from}, {GTIDs: f.gtids}} {
		if err := f.failure(request); !errors.Is(err, ErrPurged) || fault.ClassOf(err) != fault.HistoryLost {
			f.Errorf("got %v", err)
		}
	}
	end, executed := f.current()
	purged, err := Purged(f.Context(), f.connect())
	servers.Must(f, err)
	equal(f, purged.String(), executed.String())
	files, err := Files(f.Context(), f.connect())
	servers.Must(f, err)
	equal(f, files, []Position{end})
}

func TestPositionThatTheServerNeverReachedHasDiverged(t *testing.T) {
	onBoth(t, func(f *fixture) {
		identity, err := Identify(f.Context(), f.connect())
		servers.Must(f, err)
		equal(f, identity.GTIDs && int(identity.ServerID) == f.db.Server.Port(), true)
		future := identity.UUID + ":999999"
		if f.db.Server.MariaDB {
			future = fmt.Sprintf("0-%d-999999", identity.ServerID)
		}
		ahead := parsed(f, f.gtids.String()+","+future)
		for _, request := range []Request{
			{GTIDs: ahead},
			{From: Position{f.from.File, 1 << 30}},
			{From: Position{f.from.File, 5 << 30}},
			{From: Position{f.from.File, 5 << 30}, ServerID: 8, Heartbeat: 20 * time.Millisecond},
		} {
			if err := f.failure(request); !errors.Is(err, ErrDiverged) || fault.ClassOf(err) != fault.HistoryLost {
				f.Errorf("from %v got %v", request, err)
			}
		}
	})
}

func TestSecondReplicaWithTheSameIDIsNamed(t *testing.T) {
	onBoth(t, func(f *fixture) {
		request := Request{ServerID: 9, From: f.from, Heartbeat: 20 * time.Millisecond}
		first := f.dump(request)
		untilHeartbeat(f.T, first)
		f.story(Request{From: f.from})
		untilHeartbeat(f.T, first)
		f.dump(request)
		var err error
		for err == nil {
			_, err = first.Next()
		}
		if !errors.Is(err, ErrDuplicateID) {
			f.Errorf("got %v", err)
		}
	})
}
