package mysql

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
)

// visibilityPatience allows for a commit that waits for a semi-synchronous replica, which by default it does for ten seconds.
const visibilityPatience = 30 * time.Second

// awaitVisible returns once a new view would see each transaction that a position has all or a part of. The server sends
// a transaction to the readers of its log before it commits it.
func (s *session) awaitVisible(ctx context.Context, at *position) error {
	deadline := time.Now().Add(visibilityPatience)
	for pause := pollInterval; ; pause = min(2*pause, time.Second/10) {
		visible, err := s.isVisible(ctx, at)
		if visible && err == nil {
			visible, err = s.xaHasSettled(ctx)
		}
		if visible || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fault.Transient.Errorf("the server does not yet show the transactions up to %v, which were delivered: their "+
				"commits are held up, or it is a replica that is behind", at.place)
		}
		if err := source.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (s *session) isVisible(ctx context.Context, at *position) (bool, error) {
	here, mariaDB := at.server == s.serverName(), s.conn.Server.MariaDB
	switch {
	case at.hasGTIDs() && s.identity.GTIDs && (!here || !mariaDB):
		wanted := at.withBegun(at.gtids)
		if !here {
			wanted = wanted.Filter(s.needsSource)
		}
		visible, err := s.visibleGTIDs(ctx)
		return err == nil && visible.Covers(wanted), err
	case !here && at.isBound():
		return false, errTwoServers
	case mariaDB:
		view, err := reportedView(ctx, s.conn)
		order := view.Compare(at.place)
		return order > 0 || order == 0 && at.within == mark{}, err
	default:
		return s.commitsHavePassed(ctx, at)
	}
}

// xaHasSettled covers XA COMMIT, which MariaDB, and MySQL before 8.0.30, count as done just before they show its rows.
func (s *session) xaHasSettled(ctx context.Context) (bool, error) {
	settling := s.lookout.settlingXA()
	if server := s.conn.Server; len(settling) == 0 || !server.MariaDB && server.AtLeast(8, 0, 30) {
		return true, nil
	}
	prepared, err := s.conn.Query(ctx, "XA RECOVER")
	if isRejected(err) {
		return false, fault.Operator.Errorf("the account may not see whether XA transactions have ended; GRANT XA_RECOVER_ADMIN "+
			"ON *.* to it: %w", err)
	}
	const format, firstLength, data = 0, 1, 3
	return err == nil && !slices.ContainsFunc(prepared, func(row []string) bool {
		first := min(int(numberOrZero(row[firstLength])), len(row[data]))
		return slices.Contains(settling, fmt.Sprintf("x'%x',x'%x',%s", row[data][:first], row[data][first:], row[format]))
	}), err
}

func (s *session) visibleGTIDs(ctx context.Context) (*binlog.GTIDSet, error) {
	if !s.conn.Server.MariaDB {
		_, executed, err := binlog.Current(ctx, s.conn)
		return executed, err
	}
	view, err := reportedView(ctx, s.conn)
	if err != nil {
		return nil, err
	}
	return binlog.GTIDsAt(ctx, s.conn, view)
}

// commitsHavePassed is for a MySQL that does not name its commits, but counts those under way, of which a busy one always
// has some. They end in the order of the log. So if the log has at least as many transactions after a position as are
// under way a moment later, none before it is.
func (s *session) commitsHavePassed(ctx context.Context, at *position) (bool, error) {
	commits, err := commitsUnderWay(ctx, s.conn)
	if err != nil || len(commits) == 0 {
		return err == nil, err
	}
	ordered, err := s.conn.Query(ctx, "SELECT @@GLOBAL.binlog_order_commits")
	if err != nil || ordered[0][0] != "1" {
		return false, err
	}
	const margin = 64 // For the number to grow meanwhile.
	later := 0
	if at.within != (mark{}) {
		later-- // The first belongs to the position.
	}
	end, err := binlog.End(ctx, s.conn)
	if err != nil {
		return false, err
	}
	err = s.readStretch(ctx, binlog.Request{From: at.place}, end, s.newAssembler(passOver), func() bool {
		later++
		return later < len(commits)+margin
	})
	if err != nil {
		return false, err
	}
	commits, err = commitsUnderWay(ctx, s.conn)
	return len(commits) <= max(later, 0), err
}
