package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source/mysql/binlog"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
	"github.com/rowtide/rowtide/internal/source/mysql/myvalue"
)

var errTwoServers = fault.Transient.Errorf("database.hostname has led to two different servers; each name has to stand for one at a time")

// dial opens another connection. Behind a proxy it could reach another server, whose offsets would mean something else.
func (s *session) dial(ctx context.Context) (*myconnect.Conn, error) {
	conn, err := s.conn.Route.Connect(ctx)
	if err != nil {
		return nil, err
	}
	identity, err := binlog.Identify(ctx, conn)
	if err == nil && identity != s.identity {
		err = errTwoServers
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// dialBriefly opens a connection for reading tables. It gives up on a metadata lock after a second, the least that MySQL allows.
func (s *session) dialBriefly(ctx context.Context) (*myconnect.Conn, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	if err := conn.Exec(ctx, myvalue.Session+", lock_wait_timeout = 1"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (s *Source) lockTimeout() string {
	return fmt.Sprint("lock_wait_timeout = ", max(int64(s.settings.Snapshot.LockTimeout/time.Second), 1))
}

// touch opens a table and reads nothing. In a transaction, that keeps DDL off the table until the end.
func touch(ctx context.Context, conn *myconnect.Conn, name catalog.Name) error {
	return conn.Exec(ctx, "SELECT 1 FROM "+name.Quoted()+" LIMIT 0")
}

// showValues runs a SHOW VARIABLES or SHOW STATUS, and returns the values by their names in lower case.
func showValues(ctx context.Context, conn *myconnect.Conn, statement string) (map[string]string, error) {
	rows, err := conn.Query(ctx, statement)
	values := make(map[string]string, len(rows))
	for _, row := range rows {
		values[strings.ToLower(row[0])] = row[1]
	}
	return values, err
}

func numberOrZero(text string) int64 {
	number, _ := strconv.ParseInt(text, 10, 64) // NULL is empty.
	return number
}

// onEach works on several connections at once.
func onEach(ctx context.Context, conns []*myconnect.Conn, work func(context.Context, int, *myconnect.Conn) error) error {
	group, ctx := fault.NewGroup(ctx)
	for i, conn := range conns {
		group.Go(func() error { return work(ctx, i, conn) })
	}
	return group.Wait()
}
