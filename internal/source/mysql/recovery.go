package mysql

import (
	"context"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// A table's structure is missing after an offset that Debezium or a user wrote, after DDL that cannot be followed, and
// when it comes from a database that was not tracked. Today's structure is then that of the position if the log between
// the two has no DDL on the table. The structure is read first and the log's end second, and the server logs DDL before
// it lets anybody see the result, so no statement can slip between them.

// today is the server's structure at some moment before the log reached a place.
type today struct {
	structure
	end binlog.Position
	// defined has the start of the last DDL on each table, from the position up to end. Its names are in lower case.
	defined map[string]binlog.Position
}

// restore takes up the structure that goes with the position, and brings it in line with the settings.
func (s *session) restore(ctx context.Context, attachment change.Attachment) (err error) {
	s.tables = newStructure(emptyCatalog(s.options))
	if attachment != "" {
		if s.tables, err = decodeStructure(attachment, s.options); err != nil {
			return err
		}
	}
	if attachment == "" || s.at.structure != attachment.Digest() {
		if err := s.recoverAll(ctx); err != nil {
			return err
		}
		s.at.copied = nil // Only the standings say which tables it was about.
	}
	inherited := s.tables.inherited
	if inherited != nil && (inherited.Place == s.at.place || s.peeking) {
		if err := s.inherit(ctx, inherited.Steps); err != nil {
			return err
		}
	}
	s.leaveSnapshot()
	present, err := s.listCaptured(ctx)
	if err != nil {
		return err
	}
	s.unmet = map[catalog.Name]bool{}
	for _, name := range present {
		if _, met := s.tables.standings[name]; met {
			continue
		}
		// An offset that came with no list of tables is taken to have had all that are captured.
		if attachment == "" || inherited != nil {
			s.tables.set(standing{Name: name})
		} else if s.tables.catalog.Table(name) == nil {
			s.unmet[name] = true
		}
	}
	return s.reselect()
}

// reselect applies the settings, which may have changed since the structure was stored.
func (s *session) reselect() error {
	for name, table := range s.tables.standings {
		captured, err := s.captures(name)
		if err != nil {
			return err
		}
		copied, err := s.copies(name)
		switch {
		case err != nil:
			return err
		case !captured:
			s.tables.drop(name)
		case !copied && table.Need != needsNothing:
			s.tables.setNeed(name, needsNothing)
		}
	}
	for _, table := range s.tables.catalog.Tables() {
		captured, err := s.captures(table.Name)
		if captured && !table.Sequence {
			err = s.reselectTable(table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) reselectTable(table *catalog.Table) error {
	if _, met := s.tables.standings[table.Name]; !met {
		return s.join(table.Name, awaitsCopy)
	}
	if !s.settings.Replica || table.Unknown != "" {
		return nil
	}
	relation, err := s.relationOf(table)
	if err != nil {
		return err
	}
	if s.tables.standings[table.Name].Outline.equals(relation.outline()) {
		return nil
	}
	err = s.redraw(relation)
	if s.tables.standings[table.Name].Need != awaitsCopy {
		s.undescribed = append(s.undescribed, relation.table)
	}
	return err
}

// recoverAll replaces the catalog with the tables of today that no DDL has touched since the position.
func (s *session) recoverAll(ctx context.Context) error {
	s.tables.catalog = emptyCatalog(s.options)
	s.tables.changed()
	if err := s.lookAtToday(ctx, binlog.Position{}); err != nil {
		return err
	}
	for _, table := range s.today.catalog.Tables() {
		if _, err := s.recoverTable(ctx, table.Name, binlog.Position{}); err != nil {
			return err
		}
	}
	return nil
}

// structureOf returns a table as the transaction at a place leaves it, or nil if that cannot be known.
func (s *session) structureOf(ctx context.Context, name catalog.Name, at binlog.Position) (*catalog.Table, error) {
	if table := s.tables.known(name); table != nil {
		return table, nil
	}
	return s.recoverTable(ctx, name, at)
}

// recoverTable adopts today's structure, unless DDL on the table starts after a place.
func (s *session) recoverTable(ctx context.Context, name catalog.Name, at binlog.Position) (*catalog.Table, error) {
	if err := s.lookAtToday(ctx, at); err != nil {
		return nil, err
	}
	if s.today.known(name) == nil || s.today.defined[strings.ToLower(name.String())].Compare(at) > 0 {
		return nil, nil
	}
	s.tables.adopt(s.today.catalog, name)
	return s.tables.known(name), nil
}

// lookAtToday makes sure that today is from after a place.
func (s *session) lookAtToday(ctx context.Context, at binlog.Position) error {
	if s.today != nil && at.Compare(s.today.end) < 0 {
		return nil
	}
	tables, err := s.readCatalog(ctx)
	if err != nil {
		return err
	}
	now := &today{structure: newStructure(tables), defined: map[string]binlog.Position{}}
	if now.end, err = binlog.End(ctx, s.conn); err != nil {
		return err
	}
	scratch, reading := emptyCatalog(s.options), s.newAssembler(nil)
	reading.withQueries = false
	reading.take = func(next *entry) error {
		_, result := s.apply(scratch, next.statement)
		for _, name := range definedBy(result) {
			now.defined[strings.ToLower(name.String())] = reading.start
		}
		return nil
	}
	if err := s.readStretch(ctx, patiently(s.remainder()), now.end, reading, func() bool { return true }); err != nil {
		return err
	}
	s.today = now
	return nil
}

// definedBy lists the names that may stand for another structure after a statement.
func definedBy(result catalog.Result) []catalog.Name {
	names := result.Unseen
	for _, c := range result.Changes {
		if c.After != nil && !c.Indirect && !c.Truncated {
			names = append(names, c.After.Name)
		}
	}
	return names
}

// whyUnknown follows a call of structureOf that found nothing.
func (s *session) whyUnknown(name catalog.Name) string {
	cause := "its structure at that time is not stored"
	if table := s.tables.catalog.Table(name); table != nil {
		cause = "its structure could not be followed, because " + table.Unknown
	}
	switch table := s.today.catalog.Table(name); {
	case table == nil:
		return cause + ", and it has been dropped since, or the account may not SELECT from it"
	case table.Unknown != "":
		return cause + ", and today's cannot be read either, because " + table.Unknown
	default:
		return cause + ", and today's is no guide, since later DDL has changed it"
	}
}
