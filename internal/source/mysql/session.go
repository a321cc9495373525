package mysql

import (
	"bytes"
	"context"
	"errors"
	"strconv"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// session is one unbroken spell of reading from one server: it copies what is due, and streams.
type session struct {
	*Source
	conn     *myconnect.Conn
	identity binlog.Identity
	options  catalog.Options

	out source.Output
	// asked is what is being copied on request.
	asked source.CopyRequest
	// at is the position after the last change that was added to a batch, and tables is the structure there.
	at     position
	tables structure
	// handedOver is the place in an offset that Debezium wrote, if the session began with one.
	handedOver binlog.Position
	// end is where the log ended when the session began.
	end binlog.Position
	// cascadesLogged says that the server logs the rows that foreign keys change.
	cascadesLogged bool

	// unmet holds the captured tables that exist, but that the position knows nothing of. Either the log up to end creates
	// them, or they have joined the capture.
	unmet map[catalog.Name]bool
	// undescribed holds the tables that a replica knows by other IDs or columns, until the stream opens with them.
	undescribed []*change.Table

	relations *relations
	prepared  preparedSet
	// today is the last look at the server's present structure, if there has been any.
	today *today
}

// withSession does one piece of work on a connection of its own.
func (s *Source) withSession(ctx context.Context, work func(*session) error) error {
	opened, err := s.openSession(ctx, &s.settings.Connection)
	if err != nil {
		return err
	}
	defer opened.conn.Close()
	return work(opened)
}

func (s *Source) openSession(ctx context.Context, to *myconnect.Settings) (*session, error) {
	conn, err := to.Connect(ctx)
	if err != nil {
		return nil, err
	}
	opened := &session{Source: s, conn: conn, options: catalog.Options{Tracks: s.settings.Tracks}, relations: &relations{}}
	if err := opened.identify(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return opened, nil
}

func (s *session) identify(ctx context.Context) (err error) {
	if s.identity, err = binlog.Identify(ctx, s.conn); err != nil {
		return err
	}
	rows, err := s.conn.Query(ctx, "SELECT @@lower_case_table_names")
	if err == nil {
		s.options.LowerCaseTableNames, err = strconv.Atoi(rows[0][0])
	}
	return err
}

func (s *session) run(ctx context.Context, attachment change.Attachment) error {
	mode := s.settings.Snapshot.Mode
	if mode == snapshot.InitialOnly {
		return s.copyOnly(ctx, attachment)
	}
	if mode == snapshot.Always && !s.snapshotTaken && s.at.stored() {
		s.at.snapshotDue, s.at.copied = true, nil
	}
	if err := s.start(ctx, attachment); err != nil {
		return err
	}
	if s.settings.Ends(ctx) && s.goalServer != s.serverName() {
		s.goal, s.goalServer = s.end, s.serverName()
	}
	for {
		if err := s.copyAllDue(ctx); err != nil {
			return err
		}
		if err := s.stream(ctx, s.goal, true); err != nil || !s.copyDue() {
			return err
		}
	}
}

// start settles where reading starts, with what structure, and what is due for a copy.
func (s *session) start(ctx context.Context, attachment change.Attachment) (err error) {
	if err := s.review(ctx); err != nil {
		return err
	}
	if s.end, err = binlog.End(ctx, s.conn); err != nil {
		return err
	}
	if !s.at.stored() {
		if s.settings.Snapshot.Mode == snapshot.Recovery {
			return errors.New("snapshot.mode=recovery needs a stored offset, and there is none; set one, or choose another mode")
		}
		s.at.snapshotDue = true
		return nil
	}
	if !s.at.isBound() {
		s.handedOver = s.at.place
	}
	if err := s.locate(ctx); err != nil {
		return err
	}
	return s.restore(ctx, attachment)
}

func (s *session) copyAllDue(ctx context.Context) error {
	for {
		if err := s.owe(ctx); err != nil || !s.copyDue() {
			return err
		}
		if err := s.copyTables(ctx); err != nil {
			return err
		}
	}
}

func (s *session) copyDue() bool { return s.at.snapshotDue || s.tables.anyNeedsCopy() }

func (s *session) checkpoint() change.Checkpoint {
	if s.peeking {
		return s.at.checkpoint()
	}
	attachment, digest := s.tables.encode()
	s.at.structure = digest
	s.publish()
	return s.withStructure(&s.at, attachment)
}

// withStructure carries the structure until the sink has acknowledged a position that names it.
func (s *Source) withStructure(at *position, attachment change.Attachment) change.Checkpoint {
	if stored, _ := s.Stored().Split(); bytes.Contains(stored, []byte(at.structure)) {
		return at.checkpoint()
	}
	return at.checkpoint().With(attachment)
}

// store sends the position with no changes, and waits until the sink has committed it.
func (s *session) store(ctx context.Context) error {
	batch, checkpoint := change.NewBatch(), s.checkpoint()
	batch.Checkpoint, batch.Urgent = checkpoint, true
	if err := s.out.Send(ctx, batch); err != nil {
		return err
	}
	return s.AwaitStored(ctx, checkpoint)
}
