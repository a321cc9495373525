package schema

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

// FencePattern finds the writer's constraint in a table's definition, and the least version that it lets in. It would
// refuse the older of the rows that a rebuild copies.
var FencePattern = regexp.MustCompile("CONSTRAINT `?" + FenceConstraint + "`? CHECK `?" + VersionColumn + "`? >= ([0-9]+)")

// followKeyTypes rebuilds the table for a new type in a column that the server will not alter. The new table has the
// old one's definition in every other respect, so it keeps what a person has added.
func (p *planner) followKeyTypes(ctx context.Context) (*step, error) {
	var changed []int
	for index, stored := range p.matches {
		if stored == nil || !stored.pinned() {
			continue
		}
		if next, _ := p.nextType(index); !next.Equal(stored.of) {
			changed = append(changed, index)
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	definition, err := p.readDefinition(ctx)
	if err != nil {
		return nil, err
	}
	cause, keepsAll := "", true
	for _, index := range changed {
		next, keeps := p.nextType(index)
		name := server.Quote(p.matches[index].name) + " "
		if !strings.Contains(definition, name+p.matches[index].spelled) {
			return nil, stop(p.describeChange(index)+". To set that aside for a new pipeline to copy it again", p.setAside())
		}
		definition = strings.Replace(definition, name+p.matches[index].spelled, name+next.String(), 1)
		if !keeps {
			cause, keepsAll = p.describeChange(index)+". If ClickHouse converts them as the source did", false
		}
	}
	scratch := p.scratch(definition)
	create := "CREATE TABLE IF NOT EXISTS " + p.qualify(scratch) + p.OnCluster() + definition
	if keepsAll {
		next := p.rebuild(scratch, create, "")
		if fence := FencePattern.FindString(definition); fence != "" {
			next.statements = slices.Insert(next.statements, len(next.statements)-1, p.alterSQL(scratch, "ADD "+fence))
		}
		if !strings.HasPrefix(p.table.engine, "Replicated") && !p.appendOnly {
			return next, nil
		}
		cause = fmt.Sprintf("column %s of %s was widened, but table %s is sorted or partitioned by it, and must be rebuilt",
			p.Table.Columns[changed[0]].Name, p.Source, p.name())
		return nil, stop(cause, next.statements...)
	}
	return p.replace(ctx, scratch, p.table.label, create, cause)
}

// readDefinition returns what follows the name in the table's CREATE TABLE.
func (p *planner) readDefinition(ctx context.Context) (string, error) {
	rows, err := p.Conn.Strings(ctx, "SELECT create_table_query FROM system.tables WHERE database = "+server.Literal(p.Database)+
		" AND name = "+server.Literal(p.table.name))
	if err == nil && len(rows) == 0 {
		err = fault.Transient.Errorf("it is gone")
	}
	if err != nil {
		return "", fmt.Errorf("read the definition of table %s: %w", p.name(), err)
	}
	const opening = " (`"
	_, rest, _ := strings.Cut(rows[0][0], opening)
	return opening + rest, nil
}

// followKey makes sure that the table tells rows apart as the source does.
func (p *planner) followKey(ctx context.Context) (*step, error) {
	if p.Op == change.Truncate && p.precedesKey() {
		return nil, errSkip
	}
	if p.appendOnly || p.Op == change.Truncate {
		return nil, nil
	}
	if err := p.checkKeyIsStored(); err != nil {
		return nil, err
	}
	key, sorted := p.storedKey(), p.table.sortColumns()
	if len(key) == len(sorted) && len(missing(key, sorted)) == 0 {
		p.reached[p.table.uuid] = true
		return nil, p.checkLayout(ctx, key)
	}
	if err := p.checkOptions(ctx); err != nil {
		return nil, err
	}
	var columns []*storedColumn
	for _, stored := range p.table.columns {
		copied := *stored
		if slices.Contains(key, copied.name) {
			copied.of.Nullable = false
			copied.spelled = copied.of.String()
		}
		columns = append(columns, &copied)
	}
	scratch := p.scratch(key...)
	l := p.table.label
	l.Clauses = p.clauses
	return p.replace(ctx, scratch, l, p.createSQL(scratch, columns, p.storage(key, p.clauses), l),
		fmt.Sprintf("the key of %s is (%s), but that of table %s is (%s). If the new key tells its rows apart",
			p.Source, quoteAll(key), p.name(), quoteAll(sorted)))
}

// scratch names the table that is filled and then exchanged, after which it is the old one. The name depends on the
// table's UUID, so that it is the same for each attempt, and for no later rebuild.
func (p *planner) scratch(purpose ...string) string {
	return marked(ownPrefix+"_old_"+p.table.name, p.table.uuid+strings.Join(purpose, ","))
}

// rebuild can be repeated, since rows that were copied twice replace each other.
func (p *planner) rebuild(scratch, create, filter string) *step {
	statements := []string{create, p.alterSQL(scratch, "DROP CONSTRAINT IF EXISTS "+FenceConstraint)}
	if strings.HasPrefix(p.table.engine, "Replicated") {
		statements = append(statements, "SYSTEM SYNC REPLICA "+p.name())
	}
	fill := "INSERT INTO " + p.qualify(scratch) + " SELECT * FROM " + p.name() + filter +
		" SETTINGS insert_null_as_default = 0, max_partitions_per_insert_block = 0"
	return p.exchange(scratch, append(statements, fill)...)
}

func (p *planner) exchange(scratch string, preparations ...string) *step {
	exchange := "EXCHANGE TABLES " + p.name() + " AND " + p.qualify(scratch) + p.OnCluster()
	return &step{statements: append(preparations, exchange), tables: []string{p.table.name, scratch}, outdates: true}
}

// precedesKey reports whether the stream may be short of the table's present key. The table has all that came before
// that key, or a copy follows.
func (p *planner) precedesKey() bool { return p.replaying(p.table.uuid, p.table.label.Emptied) }

// replace starts an empty table if every row is about to be copied. Otherwise only a person can tell whether the
// stored rows suit the new key.
func (p *planner) replace(ctx context.Context, scratch string, l tableLabel, create, cause string) (*step, error) {
	l.Emptied = p.stamp()
	stamp := p.alterSQL(scratch, "MODIFY COMMENT "+comment(p.table.note, l))
	switch {
	case p.precedesKey():
		return nil, errSkip
	case p.Op == change.Copy:
		return p.exchange(scratch, create, stamp), nil
	case p.appendOnly:
		return nil, stop(cause, p.rebuild(scratch, create, "").statements...)
	}
	// The rebuilt table cannot take the rows of the old key, so they are stored now, and passed over in the replay.
	if err := p.Flush(ctx); err != nil {
		return nil, err
	}
	statements := p.rebuild(scratch, create, " FINAL WHERE "+DeletedColumn+" = 0").statements
	// A topic's partitions come in no fixed order, so its replay may have rows that were never stored.
	if p.Table.Engine != "" {
		statements = slices.Insert(statements, len(statements)-1, stamp)
	}
	return nil, stop(cause, statements...)
}

// followClauses stops if the options are no longer those that the table was made with. To change either is a
// person's choice: a TTL discards rows, and the others need a rebuild.
func (p *planner) followClauses(ctx context.Context) (*step, error) {
	l := p.table.label
	had := l.Clauses
	l.Clauses = clauses{cmp.Or(p.OrderBy, had.OrderBy), cmp.Or(p.PartitionBy, had.PartitionBy), p.TTL}
	if len(l.FormerSources) > 0 {
		l.Clauses.TTL = cmp.Or(p.TTL, had.TTL) // The option may be under another of the table's names.
	}
	if had == l.Clauses || p.keyOnly() {
		return nil, nil
	}
	if err := p.checkOptions(ctx); err != nil {
		return nil, err
	}
	if had.OrderBy != l.Clauses.OrderBy || had.PartitionBy != l.Clauses.PartitionBy {
		scratch := p.scratch(p.OrderBy, p.PartitionBy, p.TTL)
		create := p.createSQL(scratch, p.table.columns, p.storage(p.storedKey(), l.Clauses), l)
		return nil, stop(fmt.Sprintf("table %s was made with %s=%q and %s=%q; set those again. To rebuild it as they are now",
			p.name(), orderByProperty+p.optionName(), had.OrderBy, partitionByProperty+p.optionName(), had.PartitionBy),
			p.rebuild(scratch, create, "").statements...)
	}
	action := "MODIFY TTL " + p.TTL
	if p.TTL == "" {
		action = "REMOVE TTL"
	}
	return nil, stop(fmt.Sprintf("table %s was made with %s=%q; set that again. To change the table", p.name(), ttlProperty+p.optionName(), had.TTL),
		p.alterSQL(p.table.name, action), p.relabel(p.table, l).statements[0])
}
