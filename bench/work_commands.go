package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rowtide/rowtide/test/servers"
)

// verify is timed until it has named the one wrong row of a mirror, whose pipeline applies 1,000 updates a second meanwhile.
func (r *race) verify(ctx context.Context) ([]figures, error) {
	d, err := r.newLoadedDataset(ctx, r.size)
	if err != nil {
		return nil, err
	}
	return eachTurn(r, func(int, string) (figures, error) {
		l, err := r.newDirectLane(ctx, d)
		if err != nil {
			return nil, err
		}
		if err := l.prime(ctx); err != nil {
			return nil, err
		}
		wrong := d.shape.key(d.rows)
		if _, err := l.replica.query(ctx, fmt.Sprintf(l.replica.update, mainTable, "customer_id = customer_id + 1", "id = '"+wrong+"'")); err != nil {
			return nil, err
		}
		if err := l.start(ctx); err != nil {
			return nil, err
		}

		var measured figures
		var group errgroup.Group
		run, finished := invocation{arguments: l.arguments("verify"), output: l.path("verdict"), status: servers.ExitFailed}, make(chan struct{})
		group.Go(func() error { return updateUntil(ctx, d, finished) })
		group.Go(func() (err error) {
			defer close(finished)
			measured, err = run.time(ctx, l.startWatch(r.size))
			return err
		})
		if err := group.Wait(); err != nil {
			return nil, err
		}
		return measured, errors.Join(auditVerdict(run.output, wrong), l.close(ctx))
	})
}

func auditVerdict(path, key string) error {
	text, err := os.ReadFile(path)
	if err == nil && !strings.Contains(strings.ReplaceAll(string(text), `"`, ""), "differences: 1)\n  changed row (id="+key+")") {
		return fmt.Errorf("verify did not name the row %s alone: %s", key, text)
	}
	return err
}

// updateUntil updates five rows at a time, all over the table but for its last row.
func updateUntil(ctx context.Context, d *dataset, finished <-chan struct{}) error {
	const rows = 5
	ticks := time.Tick(rows * time.Millisecond)
	for round := 0; ; round++ {
		select {
		case <-finished:
			return nil
		case <-ticks:
		}
		update := span{operation: updated, first: 1 + round*104729%max(1, d.rows-rows), count: min(rows, d.rows-1), status: "returned"}
		if err := d.change(ctx, rows, update); err != nil {
			return err
		}
	}
}

// preflight is `rowtide check` on a pipeline that has no problem.
func (r *race) preflight(ctx context.Context) ([]figures, error) {
	d, err := r.newLoadedDataset(ctx, 1)
	if err != nil {
		return nil, err
	}
	return eachTurn(r, func(int, string) (figures, error) {
		l, err := r.newDirectLane(ctx, d)
		if err != nil {
			return nil, err
		}
		return invocation{arguments: l.arguments("check"), output: l.path("problems")}.time(ctx, l.startWatch(r.size))
	})
}

// cat is timed from its launch until it has printed a whole topic.
func (r *race) cat(ctx context.Context) ([]figures, error) {
	filled, err := r.fillTopic(ctx)
	if err != nil {
		return nil, err
	}
	topic, events := filled.names[0], countEvents(filled.dataset.history)
	return eachTurn(r, func(_ int, contestant string) (figures, error) {
		folder, err := r.newFolder()
		if err != nil {
			return nil, err
		}
		run := invocation{arguments: []string{"cat", "kafka://" + filled.broker.Address() + "/" + topic}, output: filepath.Join(folder, "output")}
		w := startWatch(events, filled.broker, nil)
		if contestant == consoleConsumer {
			err = filled.broker.consumeToFile(ctx, topic, events, run.output)
		} else {
			_, err = run.time(ctx, w)
		}
		if err != nil {
			return nil, err
		}
		return w.lap(), auditLines(run.output, events)
	})
}

func (b *broker) consumeToFile(ctx context.Context, topic string, events int, path string) error {
	output, err := os.Create(path)
	if err != nil {
		return err
	}
	defer output.Close()
	consumer := b.Tool(ctx, "consumer.ConsoleConsumer", "--topic", topic, "--from-beginning",
		"--isolation-level", "read_committed", "--max-messages", strconv.Itoa(events))
	consumer.Stdout = output
	return consumer.Run()
}
