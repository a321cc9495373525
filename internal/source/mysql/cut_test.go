//go:build integration

package mysql

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/test/servers"
)

func TestViewIsPlacedRightlyWhileOthersShowTheirStatus(t *testing.T) {
	server := servers.SharedMariaDB(t)
	db := server.NewDatabase(t)
	var settings Settings
	servers.Must(t, settings.Properties().Apply(config.Values{
		"database.hostname": servers.Host, "database.port": strconv.Itoa(server.Port()),
		"database.user": servers.MySQLCaptureUser, "database.password": servers.MySQLPassword,
	}, config.Providers{}).Problems.Err())
	connect := func() *myconnect.Conn {
		conn, err := settings.Connection.Connect(t.Context())
		servers.Must(t, err)
		t.Cleanup(conn.Close)
		return conn
	}

	reader := connect()
	servers.Must(t, reader.Exec(t.Context(), "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"))
	want, err := reportedView(t.Context(), reader)
	servers.Must(t, err)
	db.Exec(t, "CREATE TABLE later (n int)")

	var monitors sync.WaitGroup
	defer monitors.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for _, monitor := range []*myconnect.Conn{connect(), connect()} {
		monitors.Go(func() {
			for ctx.Err() == nil {
				_, _ = reportedView(ctx, monitor) // It fails only once it is stopped.
			}
		})
	}
	for range 1000 {
		got, err := openedView(t.Context(), reader)
		servers.Must(t, err)
		if got != want {
			t.Fatalf("the view at %v was placed at %v", want, got)
		}
	}
}
