package mysql

import (
	"context"
	"slices"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

// An XA transaction is logged in two parts: its rows when it is prepared, and later its outcome. The position passes the
// first part without recording it. The log is the record, so a restart, another server and a snapshot that was taken
// between the two parts are all one case: an XA COMMIT whose first part has to be looked for.

// preparedSet holds the first parts that are known, by XID. Those that do not fit in holdLimit have no entries.
type preparedSet struct {
	parts map[string]preparedPart
	size  int
}

type preparedPart struct {
	*transaction
	size int
}

func (p *preparedSet) add(from *assembler) {
	kept, size := from.keep(holdLimit - p.size)
	p.put(from.xid, preparedPart{kept, size})
}

func (p *preparedSet) put(xid string, part preparedPart) {
	if p.parts == nil {
		p.parts = map[string]preparedPart{}
	}
	p.remove(xid)
	p.parts[xid], p.size = part, p.size+part.size
}

// remove returns the part that it forgets, or nil.
func (p *preparedSet) remove(xid string) *transaction {
	part := p.parts[xid]
	delete(p.parts, xid)
	p.size -= part.size
	return part.transaction
}

// firstPart returns the rows that an XA COMMIT commits. It searches one file after another, going back.
func (s *session) firstPart(ctx context.Context, commit *transaction) (*transaction, error) {
	if part := s.prepared.remove(commit.xid); part != nil {
		return part, nil
	}
	files, err := binlog.Files(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	for _, end := range slices.Backward(files) {
		top := binlog.Position{File: end.File}
		if top.Compare(commit.start) > 0 {
			continue
		}
		if end.File == commit.start.File {
			end = commit.start
		}
		if err := s.findPrepared(ctx, top, end); err != nil {
			return nil, err
		}
		if part := s.prepared.remove(commit.xid); part != nil {
			return part, nil
		}
	}
	return nil, fault.HistoryLost.Errorf("the XA transaction %s commits at %v, but the binlog that held its rows has been purged",
		commit.xid, commit.start)
}

// findPrepared notes where the transactions are that a stretch of the log leaves prepared. One that is known already is
// from a later stretch, and has taken over the XID.
func (s *session) findPrepared(ctx context.Context, from, until binlog.Position) error {
	var found preparedSet
	reading := s.newAssembler(passOver)
	err := s.readStretch(ctx, binlog.Request{From: from}, until, reading, func() bool {
		switch reading.outcome {
		case prepared:
			reading.tooLarge = true
			found.add(reading)
		case commitsPrepared, abortsPrepared:
			found.remove(reading.xid)
		}
		return true
	})
	for xid, part := range s.prepared.parts {
		found.put(xid, part)
	}
	s.prepared = found
	return err
}
