package sql

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

func (d *database) expectCheckpoint(s *Sink, want string) {
	d.Helper()
	got, err := s.Checkpoint(d.Context())
	if d.must(err); string(got) != want {
		d.Fatalf("the checkpoint is %q, want %q", got, want)
	}
}

func TestNewerWriterFencesTheOlderForGood(t *testing.T) {
	eachDialect(t, func(d *database) {
		older := New(d.mirror())
		frozen := d.reopen(older)
		frozen.commit(create(notes, 1, "old", ""))
		if d.dialect != schema.SQLite { // Nothing can take the lock on a file from a frozen process.
			d.must(frozen.write(put(notes, 1, "stale", "")))
			d.must(frozen.writer.(*writer).drain()) // It now holds the row's lock.
		}

		start := time.Now()
		writer, checkpoint, err := New(d.mirror()).Open(d.Context())
		d.must(err)
		defer writer.Close()
		(&feed{database: d, writer: writer, commits: 10}).commit(put(notes, 1, "new", ""))
		if string(checkpoint) != `{"commit":1}` || time.Since(start) > 10*time.Second {
			d.Fatalf("got %s after %v", checkpoint, time.Since(start))
		}

		if err := frozen.try(); fault.ClassOf(err) != fault.Fenced {
			d.expectError(err, fault.Transient)
		}
		_, _, err = older.Open(d.Context())
		d.expectError(err, fault.Fenced, "replica")
		d.expect("SELECT title FROM notes", "new")
		d.expectCheckpoint(older, `{"commit":11}`)
	})
}

func TestWriterWhoseSessionSurvivesCannotCommit(t *testing.T) {
	eachDialect(t, func(d *database) {
		f := d.open(d.mirror())
		f.commit(create(notes, 1, "old", ""))
		d.exec("UPDATE _rowtide_checkpoints SET epoch = epoch + 1")
		d.expectError(f.try(put(notes, 1, "stale", "")), fault.Fenced)
		f.writer.Close()
		d.expect("SELECT title FROM notes", "old")
	})
}

func TestCheckpointsAreSetAndRemovedByPipeline(t *testing.T) {
	eachDialect(t, func(d *database) {
		settings := d.mirror()
		s := New(settings)
		settings.Name = "Replica"
		other := New(settings)
		d.must(s.SetCheckpoint(d.Context(), change.Checkpoint(`{"ü":"'"}`)))
		d.must(other.SetCheckpoint(d.Context(), change.Checkpoint(`{}`)))
		d.expectCheckpoint(s, `{"ü":"'"}`)
		d.must(s.SetCheckpoint(d.Context(), nil))
		d.expectCheckpoint(s, "")
		d.expectCheckpoint(other, "{}")

		d.exec("UPDATE _rowtide_checkpoints SET version = 3")
		_, _, err := s.Open(d.Context())
		d.expectError(err, fault.Operator, "newer Rowtide")
	})
}

func TestLookingCreatesNothing(t *testing.T) {
	eachDialect(t, func(d *database) {
		s := New(d.mirror())
		problems, err := s.Check(d.Context())
		d.must(err)
		more, err := s.CheckTables(d.Context(), []*change.Table{notes})
		d.must(err)
		d.must(append(problems, more...).Err())
		d.expectCheckpoint(s, "")
		d.must(s.SetCheckpoint(d.Context(), nil))
		if path, isFile := strings.CutPrefix(d.url, "sqlite:"); isFile {
			if _, err := os.Stat(path); err == nil {
				d.Error("the file was created")
			}
		} else if _, err := d.pool.Exec("SELECT * FROM _rowtide_checkpoints"); err == nil {
			d.Error("the table was created")
		}
	})
}

func TestCheckNamesTheRemedy(t *testing.T) {
	eachDialect(t, func(d *database) {
		expectProblem := func(parameters string, class fault.Class, want string) {
			d.Helper()
			settings, err := Mirror(strings.Split(d.url, "?")[0] + parameters)
			d.must(err)
			problems, err := New(settings).Check(d.Context())
			d.must(err)
			d.expectError(problems.Err(), class, want)
			if strings.Contains(problems[0].Message, "hunter2") {
				d.Errorf("%q shows the password", problems[0].Message)
			}
		}
		switch d.dialect {
		case schema.SQLite:
			expectProblem("/missing/replica.db", fault.Operator, "create it")
			return
		case schema.PostgreSQL:
			d.exec("CREATE ROLE viewer LOGIN PASSWORD 'hunter2'", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
			expectProblem("?options=-c%20default_transaction_read_only=on", fault.Transient, "read-only")
		default:
			d.exec("CREATE USER viewer IDENTIFIED BY 'hunter2'", "GRANT SELECT ON "+d.rows("SELECT database()")[0]+".* TO viewer")
		}
		expectProblem("?user=viewer&password=hunter2", fault.Operator, "run: GRANT")
		expectProblem("?user=viewer&password=hunter2x", fault.Operator, "password")
	})
}

func TestLostSessionIsAnOutageAndTheSameSinkResumes(t *testing.T) {
	eachDialect(t, func(d *database) {
		if d.dialect == schema.SQLite {
			d.Skip("it has no sessions")
		}
		s := New(d.mirror())
		f := d.reopen(s)
		f.commit(create(notes, 1, "kept", ""))
		other, err := s.settings.address.Connect(d.Context(), server.Looking)
		d.must(err)
		defer other.Close()
		d.must(other.Evict(d.Context(), f.writer.(*writer).claim.mark()))
		for err == nil { // The session may take a moment to end.
			err = f.try(create(notes, 2, "", ""))
		}
		d.expectError(err, fault.Transient)
		d.reopen(s).commit(put(notes, 2, "resumed", ""))
		d.expect("SELECT title FROM notes", "kept", "resumed")
	})
}

func TestNewerWriterEndsTheSessionThatAltersTables(t *testing.T) {
	eachDialect(t, func(d *database) {
		frozen := d.open(d.mirror())
		frozen.commit(create(notes, 1, "old", ""))
		d.open(d.mirror())
		if side := frozen.writer.(*writer).side; side != nil {
			d.expectError(side.Exec(d.Context(), "ALTER TABLE notes DROP COLUMN title"), fault.Transient)
		}
		d.expect("SELECT title FROM notes", "old")
	})
}
