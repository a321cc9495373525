//go:build integration

package cluster

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rowtide/rowtide/test/bank"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// upserts make a SQL sink keep each table equal to its source.
var upserts = servers.Properties{
	"collection.name.format": "${source.table}", "insert.mode": "upsert", "primary.key.mode": "record_key",
	"delete.enabled": "true", "schema.evolution": "basic",
}

// A trial is a cluster that runs every kind of connector, under writes.
type trial struct {
	*cluster
	routes      []route
	stopWriting []func() error
}

// A route is an audited way from a source to its readers, named after its last connector.
type route struct {
	name string
	*bank.Audit
}

// newTrial returns once every route streams.
func newTrial(c *cluster) *trial {
	t := c.t
	t.Helper()
	r := &trial{cluster: c}
	postgres, mySQL := bank.Open(t, bank.Postgres, 1), bank.Open(t, bank.MySQL, 2)

	r.audit("topics", postgres.AuditTopics(t, c.kafka, r.capture(postgres, "topics", false)))
	relayed := strings.Join(r.capture(postgres, "relay", true), "|")
	r.addSink(postgres, "sql-sink", targets.Postgres, upserts.With(servers.Properties{"topics.regex": relayed}))
	r.addSink(postgres, "clickhouse-sink", targets.ClickHouse, servers.Properties{"topics.regex": relayed})
	r.addMirror(postgres, "postgres-mirror", targets.ClickHouse)
	r.addMirror(mySQL, "mysql-mirror", targets.Postgres) // Its config fixes database.server.id.

	for _, source := range []*bank.Bank{postgres, mySQL} {
		stop := source.Start(t.Context())
		t.Cleanup(func() { _ = stop() }) // The verdict has asked for its error, unless the test has failed.
		r.stopWriting = append(r.stopWriting, stop)
	}
	r.survive("the first copy", func() {})
	return r
}

func (r *trial) audit(name string, audit *bank.Audit) {
	r.routes = append(r.routes, route{name, audit})
}

func (r *trial) capture(source *bank.Bank, name string, schemas bool) (topics []string) {
	r.t.Helper()
	prefix, enabled := r.options.Group+"-"+name, strconv.FormatBool(schemas)
	topics = source.CreateTopics(r.t, r.kafka, prefix)
	r.register(name, source.Connector().With(servers.Properties{
		"topic.prefix": prefix, "slot.name": name,
		"key.converter": servers.JSONConverter, "key.converter.schemas.enable": enabled,
		"value.converter": servers.JSONConverter, "value.converter.schemas.enable": enabled,
	}), 1)
	return topics
}

// addSink has a task for each of three workers, so that topics change hands whenever the number of workers does.
func (r *trial) addSink(source *bank.Bank, name string, kind targets.Kind, config servers.Properties) {
	r.t.Helper()
	const tasks = 3
	target := targets.New(r.t, kind)
	r.audit(name, source.AuditSink(target))
	r.register(r.options.Group+"-"+name, target.Sink.With(config).With(servers.Properties{"tasks.max": strconv.Itoa(tasks)}), tasks)
}

func (r *trial) addMirror(source *bank.Bank, name string, kind targets.Kind) {
	r.t.Helper()
	target := targets.New(r.t, kind)
	r.audit(name, source.AuditMirror(target))
	r.register(name, source.Connector().With(servers.Properties{"sink.url": target.URL}), 1)
}

// survive requires the cluster to settle after an event, and each route to be right both before and after that.
// It logs how long after the event each route delivered a transaction that began later.
func (r *trial) survive(event string, happen func()) {
	r.t.Helper()
	began := time.Now()
	happen()
	times := make([]string, len(r.routes)+1)
	note := func(i int, name string) { times[i] = fmt.Sprintf("%s %.1f s", name, time.Since(began).Seconds()) }

	group, ctx := errgroup.WithContext(r.t.Context())
	settled := make(chan struct{})
	group.Go(func() error {
		defer close(settled)
		defer note(0, "settled")
		_, err := r.awaitBalance(ctx)
		return err
	})
	for i, way := range r.routes {
		group.Go(func() error {
			err := way.CatchUp(ctx)
			if note(i+1, way.name); err == nil {
				<-settled
				err = way.CatchUp(ctx)
			}
			return way.blame(err)
		})
	}
	if err := group.Wait(); err != nil {
		placed, cause := placementAt(context.WithoutCancel(ctx), r.members[0])
		r.t.Fatalf("%s: %v\nthe placement is %v: %v", event, err, placed, cause)
	}
	r.t.Logf("%s: %s", event, strings.Join(times, ", "))
}

func (r route) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

// judge ends the writing, and compares every value and every event.
func (r *trial) judge() {
	r.t.Helper()
	for _, stop := range r.stopWriting {
		servers.Must(r.t, stop())
	}
	for _, way := range r.routes {
		servers.Must(r.t, way.blame(way.Judge(r.t.Context())))
	}
}

func (r *trial) join() {
	r.t.Helper()
	r.survive("a worker joins", func() { r.grow() })
}

// outage takes a worker out until the others have replaced it, and brings it back.
func (r *trial) outage(event string, victim *servers.Worker, how func(*servers.Worker) error) {
	r.t.Helper()
	r.survive(event, func() { r.lose(victim, how) })
	r.survive("it is back", func() { r.regain(victim) })
}

// freezeSoleWorker has one takeover, and one thaw, hit every connector.
func (r *trial) freezeSoleWorker() {
	r.t.Helper()
	sole := r.members[0]
	r.survive("the only worker freezes, and another starts", func() { r.lose(sole, (*servers.Worker).Freeze); r.grow() })
	r.survive("it is back", func() { r.regain(sole) })
}

func (r *trial) restartInTurn() {
	r.t.Helper()
	for _, worker := range r.members {
		r.outage("a worker stops", worker, (*servers.Worker).Stop)
	}
}

func TestSoakFreezeKillAndRollingRestartLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	r := newTrial(newCluster(t, servers.SharedKafka(t), servers.WorkerOptions{}))
	r.freezeSoleWorker()
	r.join()
	r.outage("a follower is killed", r.follower(), (*servers.Worker).Kill)
	r.restartInTurn()
	r.judge()
}
