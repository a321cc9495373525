package mysql

import (
	"context"
	"fmt"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
)

// takeDump makes a connection the only one of the connector's that may start a dump. It takes a named lock, by ending
// the connection that has it. A former owner has either lost its connection by then or is yet to confirm its tenure, so
// its dump cannot displace this one. See source.Tenure.
func (s *session) takeDump(ctx context.Context, conn *myconnect.Conn) error {
	tenure := s.settings.Tenure
	if tenure == nil {
		return nil
	}
	lock := fmt.Sprintf("'_rowtide_dump_%d'", tenure.Mark())
	holder, err := conn.Query(ctx, "SELECT coalesce(is_used_lock("+lock+"), 0)")
	if err == nil && holder[0][0] != "0" {
		if err := tenure.Confirm(ctx); err != nil {
			return err
		}
		if err = conn.Exec(ctx, "KILL "+holder[0][0]); myconnect.Code(err) == codeNoSuchSession {
			err = nil
		}
	}
	var taken [][]string
	if err == nil {
		taken, err = conn.Query(ctx, "SELECT coalesce(get_lock("+lock+", 5), 0)")
	}
	switch {
	case isRejected(err):
		// Galera has no named locks, and the holder may be of another account. The dump still displaces one with its id.
		s.log.Warn("a former owner's binlog connection cannot be ended", "cause", err)
	case err != nil:
		return err
	case taken[0][0] != "1":
		return fault.Transient.Errorf("a former owner of the connector still has its binlog connection")
	}
	return tenure.Confirm(ctx)
}
