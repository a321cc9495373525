package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
)

const (
	watchInterval = 2 * time.Second
	// catalogTimeout bounds a look at the catalog, so that a server that has gone silent is noticed.
	catalogTimeout = 30 * time.Second
)

// errTablesChanged ends a session so that the next one brings the publication up to date.
var errTablesChanged = errors.New("the captured tables have changed")

// watcher looks, beside the stream and on a connection of its own, for what the log does not show.
type watcher struct {
	*session
	fingerprint string
	// published holds the captured tables that the publication sent at the last look.
	published map[uint32]bool
}

// watch runs until it finds a reason to end the stream. It also runs the heartbeat query.
func (s *session) watch(ctx context.Context) error {
	own, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer own.close()
	own.at = position{commit: 1} // Any stored position: the connector is established.
	w := &watcher{session: own}

	looks := time.NewTicker(watchInterval)
	defer looks.Stop()
	var beats <-chan time.Time
	if s.settings.HeartbeatQuery != "" && s.settings.HeartbeatInterval > 0 {
		beats = time.Tick(s.settings.HeartbeatInterval)
	}
	for err = w.look(ctx); err == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-looks.C:
			err = w.look(ctx)
		case <-beats:
			if _, err = w.conn.Exec(ctx, s.settings.HeartbeatQuery); err != nil {
				err = fmt.Errorf("running heartbeat.action.query: %w", err)
			}
		}
	}
	return err
}

func (w *watcher) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	slot, err := w.findSlot(ctx)
	if err != nil {
		return err
	}
	if slot == nil || slot.Holder == 0 {
		return fault.Transient.Errorf("the server has dropped the connection that reads slot %s", w.settings.Slot.Name)
	}

	// Any DDL or grant that matters here writes a new version of one of these rows.
	var fingerprint string
	err = w.conn.QueryRow(ctx, `
		SELECT concat_ws(' ',
		    (SELECT sum(xmin::text::bigint) FROM pg_class WHERE relkind IN ('r', 'p', 'i') AND relpersistence <> 't'),
		    (SELECT sum(xmin::text::bigint) FROM pg_namespace WHERE nspname !~ '^pg_'),
		    (SELECT sum(xmin::text::bigint) FROM pg_publication),
		    (SELECT sum(xmin::text::bigint) FROM pg_publication_rel))`).Scan(&fingerprint)
	if err != nil || fingerprint == w.fingerprint {
		return err
	}
	w.fingerprint = fingerprint

	review, err := w.review(ctx, slot)
	if err != nil {
		return err
	}
	if err := w.checkCoverage(review.survey); err != nil {
		return err
	}
	if len(review.blockers) > 0 || len(review.statements) > 0 {
		return errTablesChanged
	}
	w.setFindings(review.notices())
	return nil
}

// checkCoverage stops the connector if somebody took a captured table out of the publication.
func (w *watcher) checkCoverage(found survey) error {
	wanted := found.wanted()
	dropped := slices.IndexFunc(wanted, func(t *table) bool { return w.published[t.OID] && !found.sends(t) })
	if dropped >= 0 && w.settings.Publication.Mode != PublishNoTables {
		return fault.HistoryLost.Errorf("table %s was removed from publication %s, so its changes since then are lost. Restart the "+
			"connector to publish and copy it again, or leave it out of table.include.list", wanted[dropped], w.server.Publication)
	}
	w.published = map[uint32]bool{}
	for _, table := range wanted {
		// A partition leaves the publication by being detached, which loses nothing that a copy cannot restore.
		w.published[table.OID] = found.sends(table) && table.parent == nil
	}
	return nil
}
