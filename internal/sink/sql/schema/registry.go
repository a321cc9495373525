package schema

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/rowtide/rowtide/internal/fault"
)

// registryTable has a row for each source table of each pipeline that writes to the database.
const registryTable = "_rowtide_tables"

const registryVersion = 1

// entry is one row of the registry.
type entry struct {
	id, pipeline string
	// accepted is set by a person, to the token of a change that leaves the table as it is.
	accepted string
	// stored is the JSON that the registry holds, or empty for a new entry.
	stored string
	state
}

// state is what is known about a source table and its target. Outside a mirror, only their names are.
type state struct {
	Version int       `json:"version"`
	Source  string    `json:"source"`
	Target  tableName `json:"target"`

	SourceID uint64 `json:"sourceId,omitempty"`
	// FormerIDs are those of the source tables that this one replaced.
	FormerIDs []uint64 `json:"formerIds,omitempty"`
	// FormerSources are the names that the source table had before.
	FormerSources []string `json:"formerSources,omitempty"`
	// ChangedAt is a digest of the checkpoint that was the last when the table changed without its rows.
	ChangedAt string `json:"changedAt,omitempty"`
	// Created is unset if the table was adopted.
	Created bool           `json:"created,omitempty"`
	Columns []*knownColumn `json:"columns,omitempty"`
	// Layout names all of the target's columns, as they were last seen.
	Layout []string `json:"layout,omitempty"`
	// DeferredKey is the primary key that the target gets once it is filled.
	DeferredKey []string `json:"deferredKey,omitempty"`

	// Pending is stored before an ALTER TABLE that commits by itself.
	Pending *pending `json:"pending,omitempty"`
}

// clone returns a copy that a follower's changes do not reach.
func (s *state) clone() state {
	copied := *s
	copied.Columns = nil
	for _, known := range s.Columns {
		copied.Columns = append(copied.Columns, new(*known))
	}
	return copied
}

// pending is the state that holds once the table no longer has a fingerprint.
type pending struct {
	Fingerprint string `json:"fingerprint"`
	State       state  `json:"state"`
}

// knownColumn is a column that the source has, or once had.
type knownColumn struct {
	ID          int      `json:"id,omitempty"`
	Name        string   `json:"name"`
	FormerNames []string `json:"formerNames,omitempty"`

	Type        flatType   `json:"type"`
	FormerTypes []flatType `json:"formerTypes,omitempty"`
	NotNull     bool       `json:"notNull,omitempty"`
	Key         bool       `json:"key,omitempty"`

	// Dropped is set while the source's rows lack the column.
	Dropped bool `json:"dropped,omitempty"`
	// Late is set if the source has rows from before the column, so that its absence need not be a drop.
	Late bool `json:"late,omitempty"`

	// Target is the column's name in the target, and Moved is set if a person chose it.
	Target string `json:"target"`
	Moved  bool   `json:"moved,omitempty"`
	// TargetType is the type that the target's column had when Type was last settled.
	TargetType string `json:"targetType,omitempty"`
}

// Open creates the registry if there is none, and adds the keys of an interrupted copy. It must precede Plan, outside any
// transaction.
func (c *Catalog) Open(ctx context.Context) error {
	registry, err := c.locate(ctx, tableName{Table: registryTable})
	if err != nil {
		return err
	}
	if registry.exists {
		return c.AddKeys(ctx)
	}
	for _, statement := range c.Dialect.createRegistry() {
		if err := c.Conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("create table %s: %w", registryTable, err)
		}
	}
	return nil
}

// createRegistry indexes the columns by which each table is looked up.
func (d Dialect) createRegistry() []string {
	const create = `CREATE TABLE IF NOT EXISTS ` + registryTable + ` (id varchar(32) PRIMARY KEY, pipeline %[1]s NOT NULL, ` +
		`source %[1]s NOT NULL, source_id %[1]s NOT NULL, target %[1]s NOT NULL, state %[1]s NOT NULL, accepted %[1]s%[2]s)`
	if d.IsMySQL() {
		return []string{fmt.Sprintf(create, "longtext COLLATE utf8mb4_bin", ", INDEX (source(150)), INDEX (source_id(20)), INDEX (target(150))")}
	}
	statements := []string{fmt.Sprintf(create, "text", "")}
	for _, column := range []string{"source", "source_id", "target"} {
		statements = append(statements, fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s_%s ON %[1]s (%[2]s)", registryTable, column))
	}
	return statements
}

// Disown forgets which tables the pipeline created, so that a mirror overwrites none that has rows.
func (c *Catalog) Disown(ctx context.Context) error {
	return c.Conn.Exec(ctx, c.Dialect.Bind("DELETE FROM "+registryTable+" WHERE pipeline = ?"), c.Pipeline)
}

func (c *Catalog) entries(ctx context.Context, condition string, arguments ...string) ([]*entry, error) {
	if c.unregistered {
		return nil, nil
	}
	query := "SELECT id, pipeline, coalesce(accepted, ''), state FROM " + registryTable + " WHERE " + condition + " ORDER BY source"
	rows, err := c.Conn.Query(ctx, c.Dialect.Bind(query), arguments...)
	if err != nil {
		return nil, fmt.Errorf("read table %s: %w", registryTable, err)
	}
	entries := make([]*entry, len(rows))
	for i, row := range rows {
		entries[i] = &entry{id: row[0], pipeline: row[1], accepted: row[2], stored: row[3]}
		if err := json.Unmarshal([]byte(row[3]), &entries[i].state); err != nil {
			return nil, fmt.Errorf("row %s of table %s is damaged: %w", row[0], registryTable, err)
		}
		if entries[i].Version > registryVersion {
			return nil, fault.Operator.Errorf("table %s was written by a newer Rowtide; upgrade this one", registryTable)
		}
	}
	return entries, nil
}

// place is the same for any two names that might lead to one table.
func (d Dialect) place(name tableName) string { return d.fold(d.qualify(name)) }

// writersOf returns the entries, of any pipeline, whose rows go to a table.
func (c *Catalog) writersOf(ctx context.Context, name tableName) ([]*entry, error) {
	return c.entries(ctx, "target = ?", c.Dialect.place(name))
}

// save stores an entry's state, if that has changed.
func (c *Catalog) save(ctx context.Context, e *entry) error {
	e.Version = registryVersion
	encoded, err := json.Marshal(e.state)
	if err != nil || string(encoded) == e.stored {
		return err
	}
	onConflict := "ON CONFLICT (id) DO UPDATE SET source = excluded.source, source_id = excluded.source_id, " +
		"target = excluded.target, state = excluded.state, accepted = excluded.accepted"
	if c.Dialect.IsMySQL() {
		onConflict = "ON DUPLICATE KEY UPDATE source = VALUES(source), source_id = VALUES(source_id), " +
			"target = VALUES(target), state = VALUES(state), accepted = VALUES(accepted)"
	}
	statement := "INSERT INTO " + registryTable + " VALUES (?, ?, ?, ?, ?, ?, ?) " + onConflict
	err = c.Conn.Exec(ctx, c.Dialect.Bind(statement),
		e.id, e.pipeline, e.Source, strconv.FormatUint(e.SourceID, 10), c.Dialect.place(e.Target), string(encoded), e.accepted)
	if err != nil {
		return fmt.Errorf("write to table %s: %w", registryTable, err)
	}
	e.stored = string(encoded)
	return nil
}

// announce stores the state that a plan leads to beside the one that holds now.
func (c *Catalog) announce(ctx context.Context, plan *Plan) error {
	current := *plan.entry
	current.state, current.accepted = plan.before, ""
	current.Pending = &pending{Fingerprint: plan.table.fingerprint(), State: plan.entry.state}
	return c.save(ctx, &current)
}

// settle finds out whether an announced change was made, and returns the entry's table.
func (c *Catalog) settle(ctx context.Context, e *entry) (*table, error) {
	if e.Target == (tableName{}) {
		return &table{}, nil
	}
	found, err := c.inspect(ctx, e.Target)
	if err != nil || e.Pending == nil {
		return found, err
	}
	if e.Pending.Fingerprint == found.fingerprint() {
		e.Pending = nil
		return found, nil
	}
	e.state = e.Pending.State
	return c.inspect(ctx, e.Target)
}

// forget is the statement with which a person makes the registry forget an entry.
func (e *entry) forget() string {
	return fmt.Sprintf("DELETE FROM %s WHERE id = '%s'", registryTable, e.id)
}

// accept is the statement with which a person accepts a change.
func (e *entry) accept(token string) string {
	return fmt.Sprintf("UPDATE %s SET accepted = '%s' WHERE id = '%s'", registryTable, token, e.id)
}
