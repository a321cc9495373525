package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// A copyLane is a first copy by PostgreSQL's own programs.
type copyLane struct {
	dataset *dataset
	// replica is nil if the rows are only read.
	replica *replica
}

func (r *race) newCopyLane(ctx context.Context, contestant string, d *dataset) (l *copyLane, err error) {
	l = &copyLane{dataset: d}
	if contestant == pipedCopy {
		l.replica, err = r.newReplica(ctx)
	}
	return l, err
}

func (*copyLane) prime(context.Context) error { return errors.New("COPY cannot follow changes") }

// script uses COPY's binary format, which is its faster one. A pipe carries only one table in that, so pg_dump takes many.
func (l *copyLane) script() string {
	const (
		read   = `"$0/psql" -X "$1" -c 'COPY orders TO STDOUT (FORMAT binary)'`
		write  = `"$0/psql" -X "$2" -c "$3" -c 'COPY orders FROM STDIN (FORMAT binary)'`
		dump   = `"$0/pg_dump" --no-publications --table 'orders*' "$1"`
		replay = `"$0/psql" -X --quiet "$2"`
	)
	reader, writer := read, write
	if len(l.dataset.tables) > 1 {
		reader, writer = dump, replay
	}
	if l.replica == nil {
		return reader + " > /dev/null"
	}
	return reader + " | " + writer
}

func (l *copyLane) deliver(ctx context.Context, events int) (figures, error) {
	source, target := l.dataset.store.(postgresStore).database, new(replica)
	if l.replica != nil {
		target = l.replica
	}
	definition, _, _ := strings.Cut(postgresDialect.createTables(l.dataset), "\n")
	w := startWatch(events, l.dataset.server, target.server)
	pipeline := exec.CommandContext(ctx, "sh", "-c", l.script(), source.Server.Bin, l.dataset.route.url(source.URL()), target.url, definition)
	if output, err := pipeline.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	if l.replica == nil {
		return w.lap(), nil
	}
	return w.lap(), l.replica.audit(ctx, l.dataset)
}

func (l *copyLane) close(ctx context.Context) error {
	if l.replica == nil {
		return nil
	}
	return l.replica.quieten(ctx)
}

// A subscriptionLane is PostgreSQL's own logical replication, in binary.
type subscriptionLane struct {
	dataset *dataset
	replica *replica
	name    string
}

func (r *race) newSubscriptionLane(ctx context.Context, d *dataset) (*subscriptionLane, error) {
	target, err := r.newReplica(ctx)
	if err != nil {
		return nil, err
	}
	l := &subscriptionLane{dataset: d, replica: target, name: r.arena.newName()}
	r.atEnd(func(ctx context.Context) error { return l.run(ctx, "DROP SUBSCRIPTION IF EXISTS "+l.name) })
	return l, nil
}

func (l *subscriptionLane) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := l.replica.query(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// prime writes the few rows so far by hand, since a subscription starts a process to copy each table.
func (l *subscriptionLane) prime(ctx context.Context) error {
	source := l.dataset.store.(postgresStore)
	if err := source.database.Run(ctx, "CREATE PUBLICATION "+l.name+" FOR ALL TABLES"); err != nil {
		return err
	}
	var rows strings.Builder
	for s := range l.dataset.statements(1, l.dataset.history...) {
		source.spell(&rows, s)
	}
	const subscribe = `CREATE SUBSCRIPTION %s CONNECTION '%s' PUBLICATION %[1]s
		WITH (copy_data = false, enabled = false, binary = true, disable_on_error = true)`
	return l.run(ctx, postgresDialect.createTables(l.dataset), rows.String(), fmt.Sprintf(subscribe, l.name, l.dataset.route.url(source.database.URL())))
}

// deliver waits for the row that ends every backlog.
func (l *subscriptionLane) deliver(ctx context.Context, events int) (figures, error) {
	w := startWatch(events, l.dataset.server, l.replica.server)
	if err := l.run(ctx, "ALTER SUBSCRIPTION "+l.name+" ENABLE"); err != nil {
		return nil, err
	}
	if err := l.replica.await(ctx, l.dataset, l.dataset.history[len(l.dataset.history)-1], l.failure); err != nil {
		return nil, err
	}
	return w.lap(), l.replica.audit(ctx, l.dataset)
}

func (l *subscriptionLane) failure(ctx context.Context) error {
	disabled, err := l.replica.query(ctx, "SELECT 1 FROM pg_subscription WHERE NOT subenabled AND subname = '"+l.name+"'")
	if len(disabled) > 0 {
		return errors.New("the subscription has failed")
	}
	return err
}

func (l *subscriptionLane) close(ctx context.Context) error {
	return errors.Join(l.run(ctx, "DROP SUBSCRIPTION "+l.name), l.replica.quieten(ctx))
}
