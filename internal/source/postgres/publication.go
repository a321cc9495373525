package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/snapshot"
)

// publication is what the catalog says about the connector's publication.
type publication struct {
	OID                                 uint32
	Owned, AllTables                    bool
	Inserts, Updates, Deletes, Truncate bool
	ViaRoot, Generated                  bool

	// members holds the OID of the entry for each table that it names, which for a partitioned table are not those that it
	// sends, and schemas that for each schema. Whatever is removed and added again gets a new entry.
	members, schemas map[uint32]uint32
	entries          map[uint32]bool
	// sends holds the tables under whose names changes arrive.
	sends map[uint32]portion
}

// portion is the part of a table that a publication sends.
type portion struct {
	columns []string // Nil for all.
	filter  string   // Empty for every row.
}

// survey is the tables and the publication, as they were at one moment.
type survey struct {
	tables []*table
	// publication is nil if there is none, or if the snapshot mode needs none.
	publication *publication
	viaRoot     bool
}

// survey takes one round trip, since a start needs several surveys.
func (s *session) survey(ctx context.Context) (survey, error) {
	found, batch := survey{viaRoot: s.settings.Publication.ViaRoot}, &pgx.Batch{}
	s.queueTables(batch, &found)
	if s.settings.Snapshot.Mode != snapshot.InitialOnly {
		s.queuePublication(batch, &found)
	}
	if err := s.conn.SendBatch(ctx, batch).Close(); err != nil {
		return found, fmt.Errorf("listing the tables and their publication: %w", err)
	}
	return found, s.arrange(found.tables)
}

// findPublication returns nil if there is none.
func (s *session) findPublication(ctx context.Context) (*publication, error) {
	found, batch := survey{}, &pgx.Batch{}
	s.queuePublication(batch, &found)
	err := s.conn.SendBatch(ctx, batch).Close()
	return found.publication, err
}

func (s *session) queuePublication(batch *pgx.Batch, into *survey) {
	found := &publication{}
	query := batch.Queue(`
		SELECT oid, pg_has_role(pubowner, 'USAGE'), puballtables, pubinsert, pubupdate, pubdelete,
		       `+s.server.since(sinceTruncate, "pubtruncate", "false")+`,
		       `+s.server.since(sinceRootPublication, "pubviaroot", "false")+`,
		       `+s.server.since(sincePublishGenerated, "pubgencols = 's'", "false")+`
		FROM pg_publication p WHERE pubname = $1`, s.settings.Publication.Name)
	query.Query(func(rows pgx.Rows) error {
		named, err := pgx.CollectRows(rows, pgx.RowToStructByPos[publication])
		if len(named) > 0 {
			*found = named[0]
			into.publication, into.viaRoot = found, found.ViaRoot
		}
		return err
	})
	s.queueEntries(batch, found)
	s.queuePortions(batch, found)
}

func (s *session) queueEntries(batch *pgx.Batch, of *publication) {
	const ours = "(SELECT oid FROM pg_publication WHERE pubname = $1)"
	query := batch.Queue("SELECT oid, prrelid, false FROM pg_publication_rel WHERE prpubid = "+ours+
		s.server.since(sinceRowFilters, " UNION ALL SELECT oid, pnnspid, true FROM pg_publication_namespace WHERE pnpubid = "+ours, ""),
		s.settings.Publication.Name)
	query.Query(func(rows pgx.Rows) error {
		of.members, of.schemas, of.entries = map[uint32]uint32{}, map[uint32]uint32{}, map[uint32]bool{}
		var entry, named uint32
		var schema bool
		_, err := pgx.ForEachRow(rows, []any{&entry, &named, &schema}, func() error {
			if of.entries[entry] = true; schema {
				of.schemas[named] = entry
			} else {
				of.members[named] = entry
			}
			return nil
		})
		return err
	})
}

func (s *session) queuePortions(batch *pgx.Batch, of *publication) {
	query := batch.Queue(`
		SELECT c.oid, `+s.server.since(sinceRowFilters, "attnames::text[], coalesce(rowfilter, '')", "NULL::text[], ''")+`
		FROM pg_publication_tables
		JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
		WHERE pubname = $1`, s.settings.Publication.Name)
	query.Query(func(rows pgx.Rows) error {
		of.sends = map[uint32]portion{}
		var oid uint32
		var sent portion
		_, err := pgx.ForEachRow(rows, []any{&oid, &sent.columns, &sent.filter}, func() error {
			of.sends[oid] = portion{slices.Clone(sent.columns), sent.filter}
			return nil
		})
		return err
	})
}

// entryOf returns the OID of an entry through which the publication has a table, or zero.
func (s survey) entryOf(t *table) uint32 {
	if s.publication == nil || t == nil {
		return 0
	}
	return cmp.Or(s.entryOf(t.parent), s.publication.schemas[t.SchemaOID], s.publication.members[t.OID])
}

// lapsed reports whether the entry through which a table was delivered is gone.
func (s survey) lapsed(old version) bool {
	return s.publication != nil && old.entry != 0 && !s.publication.entries[old.entry]
}

// newest returns the greatest OID of any table.
func (s survey) newest() uint32 { return slices.Max(append(oidsOf(s.tables), 0)) }

// wanted returns the captured tables under whose names rows are delivered. The rows of a partitioned table come
// under its own name or under its partitions' names, never both, in the snapshot just as in the stream.
func (s survey) wanted() []*table {
	return slices.DeleteFunc(slices.Clone(s.tables), func(t *table) bool {
		if !t.captured {
			return true
		}
		if s.viaRoot {
			return t.hasAncestor(func(ancestor *table) bool { return ancestor.captured })
		}
		return t.Partitioned
	})
}

// delivered returns the wanted tables that the publication sends, or all of them if there is no publication.
func (s survey) delivered() []*table {
	return slices.DeleteFunc(s.wanted(), func(t *table) bool { return s.publication != nil && !s.sends(t) })
}

// namedLate reports whether the publication came to name a table, or a partitioned table above it, after the table
// could have got rows. OIDs are handed out in order.
func (s survey) namedLate(t *table) bool {
	if s.publication == nil {
		return false
	}
	for named := t; named != nil; named = named.parent {
		if entry, found := s.publication.members[named.OID]; found {
			return entry > t.OID || !t.BornPartition
		}
		if s.publication.schemas[named.SchemaOID] > t.OID {
			return true
		}
	}
	return false
}

func (s survey) sendsColumn(t *table, name string) bool {
	if s.publication == nil {
		return true
	}
	published := s.publication.sends[t.OID].columns
	return published == nil || slices.Contains(published, name)
}

// sends reports whether the publication sends a table's changes under that table's name.
func (s survey) sends(t *table) bool {
	if s.publication == nil {
		return false
	}
	_, sent := s.publication.sends[t.OID]
	return sent
}
