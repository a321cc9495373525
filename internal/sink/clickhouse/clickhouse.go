// Package clickhouse is the sink that keeps ClickHouse tables equal to their sources.
//
// ClickHouse has no transactions, and never changes a row in place. Each change becomes a whole row with a version, a
// delete becomes a marker, and FINAL shows the highest version of each key. The tables converge for these reasons.
//
// A version is an epoch and a counter. Each session claims an epoch that is above every other in the ledger, and
// raises it above any that it finds in a table before it writes there. The counter follows the order of the changes.
// A checkpoint is stored only after all the rows before it. So whatever a crash or a stale writer left beyond the
// checkpoint is read again, and written again with a higher version. A stale writer learns that it is one when it
// commits, before its source can forget anything.
//
// A truncate or a copy notes the version at which it began, and ends by marking each live row below that as deleted.
// Lower versions are first shut out of the table, so that no late insert can add a row that the sweep did not see.
//
// A value that an update left out is taken from the key's latest row. In a replay that row may come from later
// changes. Those are about to be replayed too: if one set the value it will set it again, and if one deleted the row,
// the update is passed over. Only a change of key takes a value to where no later change corrects it. So the values
// that it carries are put in a journal before any row is written, and a replay takes them from there.
package clickhouse

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/column"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/schema"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
	"github.com/rowtide/rowtide/internal/sink/document"
)

// pace is the time between commits. Each makes a part in every table that changed, which the server has to merge.
const pace = 800 * time.Millisecond

// Sink writes to one database. Once fenced it stays so, until Reclaim.
type Sink struct {
	settings Settings
	// These outlast the writers, of which there is one at a time.
	claim    claim
	patience document.Patience

	wholeCopies atomic.Bool

	mutex sync.Mutex
	// altered counts, by column, the values that the policy changed.
	altered map[string]int
}

// New returns a sink, without connecting.
func New(settings Settings) *Sink {
	if settings.Log == nil {
		settings.Log = slog.Default()
	}
	return &Sink{settings: settings, claim: claim{owner: rand.Text()}, altered: map[string]int{}}
}

// Open implements sink.Sink.
func (s *Sink) Open(ctx context.Context) (sink.Writer, change.Checkpoint, error) {
	conn, err := s.settings.address.Connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	w := newWriter(ctx, s, conn)
	checkpoint, err := w.open(ctx)
	if err != nil {
		w.Close()
		return nil, nil, err
	}
	return w, checkpoint, nil
}

// Reclaim implements sink.Reclaimer.
func (s *Sink) Reclaim() { s.claim = claim{owner: rand.Text()} }

// NeedsWholeCopies reports whether the last Open found a position that was reset. Readers keep the former rows until a copy
// is first committed, and should not be left with a part of the new ones.
func (s *Sink) NeedsWholeCopies() bool { return s.wholeCopies.Load() }

// Checkpoint returns the position that the pipeline last committed, or nil. It changes nothing and fences nobody.
func (s *Sink) Checkpoint(ctx context.Context) (change.Checkpoint, error) {
	conn, err := s.settings.address.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if exists, err := s.ledger(conn).exists(ctx); !exists {
		return nil, err
	}
	stored, err := s.ledger(conn).checkpoint(ctx)
	position, _ := stored.Split()
	return position, err
}

// SetCheckpoint fences the pipeline's writer and stores a checkpoint. Nil removes the stored one.
func (s *Sink) SetCheckpoint(ctx context.Context, checkpoint change.Checkpoint) error {
	conn, err := s.settings.address.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ledger := ledger{conn, &s.settings, &claim{owner: rand.Text()}}
	exists, err := ledger.exists(ctx)
	if err != nil || !exists && checkpoint == nil {
		return err
	}
	if !exists {
		if err := s.catalog(conn).Open(ctx); err != nil {
			return err
		}
	}
	stored, err := ledger.open(ctx)
	if err != nil {
		return err
	}
	if err := ledger.store(ctx, sink.Patched(stored, checkpoint)); err != nil || checkpoint != nil {
		return err
	}
	return ledger.detachAllBut(ctx, "")
}

// Warnings tells of the values that out.of.range.policy has changed.
func (s *Sink) Warnings() (warnings []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, column := range slices.Sorted(maps.Keys(s.altered)) {
		warnings = append(warnings, fmt.Sprintf("%s has changed values that do not fit %s: %d since the start",
			policyProperty, column, s.altered[column]))
	}
	return warnings
}

// countAltered logs a column's first altered value, and then ever fewer.
func (s *Sink) countAltered(column string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.altered[column]++
	if count := s.altered[column]; count&(count-1) == 0 {
		s.settings.Log.Warn(policyProperty+" changed a value that does not fit "+column, "count", count)
	}
}

func (s *Sink) ledger(conn *server.Conn) ledger { return ledger{conn, &s.settings, &s.claim} }

func (s *Sink) catalog(conn *server.Conn) *schema.Catalog {
	return &schema.Catalog{Settings: &s.settings.tables, Conn: conn, Database: s.settings.address.Database, Pipeline: s.settings.Name}
}

// rules returns those by which values are converted for a server.
func (s *Sink) rules(ctx context.Context, conn *server.Conn) (column.Rules, error) {
	release, err := numbers(ctx, conn, "SELECT splitByChar('.', version())[1], splitByChar('.', version())[2]")
	if err != nil {
		return column.Rules{}, err
	}
	return column.Rules{Policy: s.settings.policy, Major: int(release[0]), Minor: int(release[1])}, nil
}
