package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/postgres"
)

const (
	pluginProperty = "plugin.name"
	slotProperty   = "slot.name"
	// replacedProperty names the slot of another plug-in that the connector's own has taken over from.
	replacedProperty = markPrefix + "replaced.slot"
	// glance bounds a look at a database that need not be reachable from here.
	glance = 5 * time.Second
)

// postgresClass moves a PostgreSQL connector. Both products use the one slot, unless Debezium's is not pgoutput's.
type postgresClass struct{}

func (postgresClass) configure(_ context.Context, m *Move) error {
	if setting(m.Source, "slot.drop.on.stop", setting(m.Source, "slot.drop_on_stop", "")) == "true" {
		return fault.Operator.Errorf("slot.drop.on.stop=true would drop the slot as it stops, and lose the changes made during the move")
	}
	m.pin("include.unknown.datatypes", "false", "true")
	m.pinFailures()
	if !replacesSlot(m) {
		m.set(pluginProperty, cmp.Or(m.Source[pluginProperty], "pgoutput"))
		if replaced := m.Source[replacedProperty]; replaced != "" && setting(m.previous, pluginProperty, "") != "pgoutput" {
			m.Target[replacedProperty] = replaced
		}
		// A publication that Rowtide has kept is not FOR ALL TABLES, so it must stay free to add to it.
		if m.To.Rowtide && m.Source[markProperty] == "" {
			m.pin("publication.autocreate.mode", "all_tables", "")
		}
		return nil
	}
	const suffix, longestName = "_rowtide", 63
	old := slotOf(m.Source)
	slot := old[:min(len(old), longestName-len(suffix))] + suffix
	m.Target[replacedProperty] = old
	delete(m.Target, "slot.stream.params") // They are the other plug-in's.
	m.set(pluginProperty, "pgoutput")
	m.set(slotProperty, slot)
	m.set("publication.name", cmp.Or(m.Source["publication.name"], slot))
	m.note("replaces the %s slot %s, which is dropped once the connector has moved", setting(m.Source, pluginProperty, "decoderbufs"), old)
	_, err := openDatabase(m, m.Target)
	return err
}

func slotOf(values config.Values) string {
	return cmp.Or(strings.TrimSpace(values[slotProperty]), "debezium")
}

func replacesSlot(m *Move) bool {
	return !m.From.Rowtide && setting(m.Source, pluginProperty, "decoderbufs") != "pgoutput"
}

// openDatabase returns the source that a config for Rowtide describes. It connects when it is used.
func openDatabase(m *Move, values config.Values) (*postgres.Source, error) {
	resolved, err := m.Resolve(values, "database.", "driver.", "plugin.", "slot.", "publi", "replica.", "schema.", "table.", "column.", "snapshot.")
	if err != nil {
		return nil, err
	}
	var settings postgres.Settings
	if err := settings.Properties().Apply(resolved, config.Providers{}).Problems.Err(); err != nil {
		return nil, err
	}
	return postgres.New(settings, slog.New(slog.DiscardHandler)), nil
}

// provision makes the new slot while Debezium still runs, so that Debezium can pass its start.
func (postgresClass) provision(ctx context.Context, m *Move) error {
	if !replacesSlot(m) {
		return nil
	}
	database, err := openDatabase(m, m.Target)
	if err != nil {
		return err
	}
	if err := database.Reserve(ctx); err != nil || m.halted {
		return err
	}
	return source.Sleep(ctx, m.From.pace.proof)
}

func (postgresClass) position(ctx context.Context, m *Move, offsets []Offset) ([]Offset, error) {
	convert := keepUp
	switch {
	case replacesSlot(m):
		convert = changeSlots
	case m.From.Rowtide && m.To.Rowtide:
		return offsets, nil
	case m.From.Rowtide:
		convert = leaveTransaction
	}
	left, own := ownOffset(m, offsets)
	checkpoint, err := convert(ctx, m, left)
	if err != nil || checkpoint == nil {
		return nil, err
	}
	own.Members = nil
	err = json.Unmarshal(checkpoint, &own.Members)
	return []Offset{own}, err
}

// stepBack relies on a delete or an update having its LSN to itself. At a BEGIN, nothing at the LSN counts as delivered.
func (postgresClass) stepBack(offset Offset) bool {
	if kind := offset.text("messageType"); kind != "DELETE" && kind != "UPDATE" {
		return false
	}
	offset.Members["messageType"] = encode("BEGIN")
	delete(offset.Members, "lsn_events_processed")
	return true
}

// ownOffset passes over those left under an earlier topic.prefix. The checkpoint is nil if nothing was ever delivered.
func ownOffset(m *Move, offsets []Offset) (change.Checkpoint, Offset) {
	prefix := strings.TrimSpace(cmp.Or(m.Source["topic.prefix"], m.Source["database.server.name"]))
	own := Offset{Partition: encode(map[string]string{"server": prefix})}
	for _, offset := range offsets {
		if offset.key() == own.key() || len(offsets) == 1 && config.HasReference(prefix) {
			return offset.checkpoint(), offset
		}
	}
	return nil, own
}

func changeSlots(ctx context.Context, m *Move, left change.Checkpoint) (change.Checkpoint, error) {
	if left == nil && copiesRows(m.Source) {
		return nil, nil // Its snapshot is still to come.
	}
	database, err := openDatabase(m, m.Target)
	if err != nil {
		return nil, err
	}
	first, err := database.Succeed(ctx, slotOf(m.Source), left)
	if errors.Is(err, postgres.ErrBehind) {
		return nil, fmt.Errorf("%w: %w; let it run until it has caught up", errUnsettled, err)
	}
	return first, err
}

// keepUp follows a slot that a running Debezium has advanced over an idle log without storing that, as its JDBC driver
// can. Rowtide would take that for a gap. If the database cannot be asked, Rowtide finds the gap and the move is undone.
func keepUp(ctx context.Context, m *Move, left change.Checkpoint) (change.Checkpoint, error) {
	if left == nil || m.halted {
		return left, nil
	}
	unattended := *m
	unattended.operator = &Operator{Secrets: m.operator.Secrets}
	database, err := openDatabase(&unattended, m.Target)
	if err != nil {
		return left, nil //nolint:nilerr // The look is optional.
	}
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	first, err := database.Succeed(ctx, slotOf(m.Source), left)
	if err != nil {
		return left, nil //nolint:nilerr // The look is optional.
	}
	if string(first) != string(left) {
		m.note("starts where the slot is, which is past Debezium's offset, as Debezium would")
	}
	return first, nil
}

// leaveTransaction keeps Debezium from resuming within a transaction. It miscounts the rows that share a position there,
// as those of a COPY do, and then skips or repeats some.
func leaveTransaction(_ context.Context, m *Move, left change.Checkpoint) (change.Checkpoint, error) {
	start, within, err := postgres.TransactionStart(left)
	switch {
	case err != nil || !within:
		return left, err
	case !m.halted:
		return nil, fmt.Errorf("%w, but within a transaction; try again when it has caught up", errUnsettled)
	case string(start) != string(left):
		m.note("Rowtide stopped within a transaction, which Debezium delivers again from its start")
	}
	return start, nil
}

func (postgresClass) release(ctx context.Context, m *Move, moved bool) error {
	replaced := m.Target[replacedProperty]
	if due := replacesSlot(m) || moved && m.Source[replacedProperty] != ""; !due || replaced == "" {
		return nil
	}
	database, err := openDatabase(m, m.Target)
	if err != nil {
		return err
	}
	if !moved {
		return database.Remove(ctx)
	}
	if m.From.Rowtide {
		return database.Retire(ctx, replaced)
	}
	// Resumed by hand with its slot gone, Debezium would make a new one and skip all that lies between. So it is pointed
	// at the new slot first, and its config names the old one for as long as that may exist.
	repointed := maps.Clone(m.Source)
	delete(repointed, "slot.stream.params")
	for _, property := range []string{pluginProperty, slotProperty, "publication.name", replacedProperty} {
		repointed[property] = m.Target[property]
	}
	if err := m.From.configure(ctx, m.Name, repointed); err != nil {
		return err
	}
	if err := database.Retire(ctx, replaced); err != nil {
		return err
	}
	delete(repointed, replacedProperty)
	return m.From.configure(ctx, m.Name, repointed)
}
