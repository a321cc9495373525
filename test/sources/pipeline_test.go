//go:build integration

package sources

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// A pipeline leads from a source, through a proxy, to one sink.
type pipeline interface {
	// readInOrder leaves a snapshot one reader, so that the bytes before a hold are those of the first rows.
	readInOrder()
	// start begins, or goes on after a kill.
	start()
	kill()
	proxy() *rig.Proxy
	// await waits for a check to succeed, but not for a pipeline that has failed.
	await(func(context.Context) error)
	// awaitRow waits until the sink has a row that has just been written.
	awaitRow(key int64)
	// awaitLostHistory waits until the pipeline stops for that reason, and returns what it says.
	awaitLostHistory() string
}

var oneReader = servers.Properties{"snapshot.max.threads": "1"}

// topic is a source connector and the topic that it writes.
type topic struct {
	*rig.Connector
	t          *testing.T
	kind       kind
	link       *rig.Proxy
	registered bool
}

func newTopic(t *testing.T, kind kind, from source) *topic {
	t.Helper()
	connector := rig.NewConnector(t, from, servers.SharedKafka(t), nil)
	return &topic{Connector: connector, t: t, kind: kind, link: connector.Intercept()}
}

func (p *topic) start() {
	p.t.Helper()
	if p.registered {
		servers.Must(p.t, p.Worker.Start(p.t.Context()))
		return
	}
	p.Register()
	p.registered = true
}

func (p *topic) readInOrder()                            { p.Config = p.Config.With(oneReader) }
func (p *topic) kill()                                   { servers.Must(p.t, p.Worker.Kill()) }
func (p *topic) proxy() *rig.Proxy                       { return p.link }
func (p *topic) await(check func(context.Context) error) { p.Await(check) }
func (p *topic) awaitRow(int64)                          { p.Sync() }
func (p *topic) awaitLostHistory() string                { return p.AwaitState(servers.Failed) }

// delivered returns what is committed to the topic. It does not wait for an open transaction.
func (p *topic) delivered() []history.Change {
	p.t.Helper()
	return p.kind.decode(p.t, p.CommittedRecords(p.Topic(history.Table)))
}

// awaitPart waits until the topic has more than some records, and requires fewer than manyRows.
func (p *topic) awaitPart(some int) (delivered []history.Change) {
	p.t.Helper()
	p.Await(func(context.Context) error {
		if delivered = p.delivered(); len(delivered) <= some {
			return fmt.Errorf("%d records are committed, want more than %d", len(delivered), some)
		}
		return nil
	})
	if len(delivered) >= manyRows {
		p.t.Fatalf("the hold came too late: all %d records are delivered", len(delivered))
	}
	return delivered
}

// mirror is `rowtide run` and the database that it fills.
type mirror struct {
	*targets.Target
	t       *testing.T
	link    *rig.Proxy
	source  string
	kind    kind
	command *servers.Command
}

func newMirror(t *testing.T, kind kind, from source, to targets.Kind) *mirror {
	t.Helper()
	link := rig.NewProxy(t, from.Address())
	return &mirror{Target: targets.New(t, to), t: t, link: link, kind: kind, source: strings.Replace(from.url(), from.Address(), link.Address, 1)}
}

func (m *mirror) start() {
	m.t.Helper()
	if m.command == nil {
		m.command = servers.NewCommand(m.t, "run", m.source, m.URL)
		return
	}
	servers.Must(m.t, m.command.Start(m.t.Context()))
}

func (m *mirror) kill() {
	m.t.Helper()
	m.await(func(context.Context) error { return nil })
	servers.Must(m.t, m.command.Kill())
}

func (m *mirror) proxy() *rig.Proxy { return m.link }

func (m *mirror) await(check func(context.Context) error) {
	m.t.Helper()
	servers.Eventually(m.t, func(ctx context.Context) error {
		if !m.command.Running() {
			return servers.Final(fmt.Errorf("the mirror in %s has exited: %s", m.Kind, m.command.Output()))
		}
		if err := check(ctx); err != nil {
			return fmt.Errorf("in %s: %w", m.Kind, err)
		}
		return nil
	})
}

func (m *mirror) awaitRow(key int64) {
	m.t.Helper()
	m.await(func(ctx context.Context) error {
		found, err := m.Number(ctx, fmt.Sprintf("SELECT count(*) FROM %s WHERE %s = '%d'", history.Table, m.kind.key, key))
		if err == nil && found == 0 {
			return fmt.Errorf("the row %d has not arrived", key)
		}
		return err
	})
}

func (m *mirror) awaitLostHistory() string { return m.command.WantExit(m.t, servers.ExitHistoryLost) }

func (m *mirror) readInOrder() { m.source = oneReader.AddTo(m.t, m.source) }

func (m *mirror) resync() { m.command = servers.NewCommand(m.t, "run", "--resync", m.source, m.URL) }

// wantRows requires the mirror to hold exactly these tokens now.
func (m *mirror) wantRows(want map[int64]int64) {
	m.t.Helper()
	if err := m.checkRows(m.t.Context(), want); err != nil {
		m.t.Fatalf("in %s: %v", m.Kind, err)
	}
}

func (m *mirror) checkRows(ctx context.Context, want map[int64]int64) error {
	got, err := m.byKey(ctx, "token")
	if err != nil {
		return err
	}
	return history.CheckRows(want, got)
}

// awaitVersions waits for more than some rows, and returns for each a number that changes whenever it is written.
func (m *mirror) awaitVersions(some int) (versions map[int64]int64) {
	m.t.Helper()
	column := map[targets.Kind]string{targets.Postgres: "xmin::text", targets.ClickHouse: "_cdc_version"}[m.Kind]
	m.await(func(ctx context.Context) (err error) {
		if versions, err = m.byKey(ctx, column); err == nil && len(versions) <= some {
			return fmt.Errorf("%d rows are stored, want more than %d", len(versions), some)
		}
		return err
	})
	return versions
}

func (m *mirror) byKey(ctx context.Context, column string) (map[int64]int64, error) {
	rows, err := m.Query(ctx, "SELECT "+m.kind.key+", "+column+" FROM "+m.Live(history.Table))
	numbers := map[int64]int64{}
	for _, row := range rows {
		key, keyErr := strconv.ParseInt(*row[0], 10, 64)
		number, numberErr := strconv.ParseInt(*row[1], 10, 64)
		numbers[key], err = number, errors.Join(err, keyErr, numberErr)
	}
	if err == nil && len(numbers) != len(rows) {
		err = fmt.Errorf("%d rows have only %d keys", len(rows), len(numbers))
	}
	return numbers, err
}
