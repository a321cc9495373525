package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/postgres/pgoutput"
)

// selection reads the rows and the columns of a table that the stream has.
type selection struct {
	relation *relation
	// whole is the query for all of the table, and published the publication's row filter or "".
	whole, published string
}

// publishedPart leaves out the columns that the stream will not have.
func (s *session) publishedPart(found survey, t *table, whole structure) structure {
	if s.settings.Snapshot.Mode == snapshot.InitialOnly {
		return whole
	}
	whole.columns = slices.DeleteFunc(whole.columns, func(column attribute) bool {
		return column.Generated && s.server.Version < sincePublishGenerated || !found.sendsColumn(t, column.Name)
	})
	return whole
}

func (s *session) selectFrom(ctx context.Context, found survey, t *table, shape structure) (*selection, error) {
	relation, err := s.newRelation(ctx, t.Schema, t.Name, shape)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(relation.fields))
	for i, column := range relation.table.Columns {
		if !shape.columns[relation.fields[i].index].Readable {
			return nil, fault.Operator.Errorf("role %s may not read column %s of table %s; put it in column.exclude.list, "+
				"or run: GRANT SELECT ON %s TO %[1]s;", s.server.Role, column.Name, t, t.SQL)
		}
		names[i], relation.fields[i].index = quoteName(column.Name), i
	}
	selected := &selection{relation: relation, whole: "SELECT " + strings.Join(names, ", ") + " FROM " + t.only()}
	if found.publication != nil {
		selected.published = found.publication.sends[t.OID].filter
	}
	return selected, nil
}

// query narrows the selection by a user's filter and by a range, which may end in an ORDER BY. Either may be empty.
func (s *selection) query(filter, within string) string {
	var conditions []string
	for _, condition := range []string{s.published, filter} {
		if condition != "" {
			conditions = append(conditions, "("+condition+"\n)") // It may end in a comment.
		}
	}
	if within != "" {
		conditions = append(conditions, within)
	}
	if len(conditions) == 0 {
		return s.whole
	}
	return s.whole + " WHERE " + strings.Join(conditions, " AND ")
}

// send asks for text, as the stream delivers it, so that one decoder serves both. A plain SELECT costs the server
// less than COPY does in text, and about as much as COPY in binary.
func (r relation) send(ctx context.Context, conn *pgx.Conn, query string, next change.Change, from *origin, out source.Output) error {
	result := conn.PgConn().ExecParams(ctx, query, nil, nil, nil, nil)
	var batch *change.Batch
	for result.NextRow() {
		if batch == nil {
			batch = change.NewBatch()
			next.Origin = from.appendTo(batch)
		}
		var err error
		if next.After, err = r.appendRow(batch, &pgoutput.Tuple{Values: result.Values()}, false); err != nil {
			return err
		}
		next.Table = r.table
		if batch.Changes = append(batch.Changes, next); batch.Full() {
			if err := out.Send(ctx, batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	if _, err := result.Close(); err != nil || batch == nil {
		return err
	}
	return out.Send(ctx, batch)
}
