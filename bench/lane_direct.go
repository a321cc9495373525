package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rowtide/rowtide/test/servers"
)

// A directLane is `rowtide run`, into a replica or a file.
type directLane struct {
	dataset *dataset
	// replica is nil for standard output.
	replica *replica
	folder  string
	config  servers.Properties
	// flags are added to those of each run.
	flags []string
	// running is the pipeline that start has left in the background, or nil.
	running *servers.Command
}

func (r *race) newDirectLane(ctx context.Context, d *dataset) (_ *directLane, err error) {
	l, name := &directLane{dataset: d}, r.arena.newName()
	if l.folder, err = r.newFolder(); err != nil {
		return nil, err
	}
	if l.config, err = r.sourceConfig(rowtide, name, d); err != nil {
		return nil, err
	}
	l.config["name"] = name
	if r.does("backfill", "backfill-lag") {
		l.config["snapshot.mode"], l.flags = "no_data", []string{"--snapshot", d.namespace() + "." + mainTable}
	}
	if r.hasReplica() {
		if l.replica, err = r.newReplica(ctx); err != nil {
			return nil, err
		}
	}
	r.atEnd(func(context.Context) error { return l.stop() })
	text, err := json.Marshal(l.config)
	if err != nil {
		return nil, err
	}
	return l, os.WriteFile(l.path("source.json"), text, 0o600)
}

func (l *directLane) path(name string) string { return filepath.Join(l.folder, name) }

// arguments returns a command line that names the lane's two ends.
func (l *directLane) arguments(command string, flags ...string) []string {
	arguments := []string{command, l.path("source.json")}
	if l.replica != nil {
		arguments = append(arguments, l.replica.url)
	}
	if command == "run" {
		arguments = append(append(arguments, "--state-dir", l.folder), l.flags...)
	}
	return append(arguments, flags...)
}

func (l *directLane) startWatch(events int) *stopwatch {
	if l.replica == nil {
		return startWatch(events, l.dataset.server, nil)
	}
	return startWatch(events, l.dataset.server, l.replica.server)
}

func (l *directLane) prime(ctx context.Context) error {
	_, err := l.deliver(ctx, 1)
	return err
}

func (l *directLane) deliver(ctx context.Context, events int) (figures, error) {
	run := invocation{arguments: l.arguments("run", "--until-caught-up"), output: l.path("output")}
	measured, err := run.time(ctx, l.startWatch(events))
	if err != nil {
		return nil, err
	}
	if l.replica == nil {
		return measured, auditLines(run.output, countEvents(l.dataset.history))
	}
	return measured, l.replica.audit(ctx, l.dataset)
}

// start leaves the pipeline running until the lane is closed.
func (l *directLane) start(ctx context.Context) (err error) {
	l.running, err = servers.StartCommand(ctx, l.arguments("run")...)
	return err
}

func (l *directLane) stop() error {
	if l.running == nil {
		return nil
	}
	defer func() { l.running = nil }()
	return l.running.Close()
}

func (l *directLane) failure(context.Context) error {
	if !l.running.Running() {
		return fmt.Errorf("rowtide has exited: %s", l.running.Log())
	}
	return nil
}

// follow counts the replica's rows, which arrive in order.
func (l *directLane) follow(ctx context.Context, rows span, arrived func(id int)) error {
	if err := l.start(ctx); err != nil {
		return err
	}
	for seen, watch := 0, newWatchdog(l.failure); seen < rows.count; time.Sleep(2 * sampleInterval) {
		if err := watch.check(ctx); err != nil {
			return err
		}
		visible, _ := l.replica.count(ctx, mainTable, "1 = 1") // The table may not be there yet.
		for ; seen < min(visible, rows.count); seen++ {
			arrived(rows.first + seen)
		}
	}
	return nil
}

func (l *directLane) close(ctx context.Context) error {
	if err := l.stop(); err != nil || l.replica == nil {
		return err
	}
	return l.replica.quieten(ctx)
}
