//go:build integration

package e2e

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestSoakNothingIsLostRepeatedOrReorderedUnderFaults(t *testing.T) {
	t.Parallel()
	r := newLedger(t, rig.Options{Kafka: servers.NewKafka(t, servers.KafkaOptions{})})
	proxy := r.Intercept()
	r.Start()
	stopWriting := history.Churn(t, r.Database)

	faults := []struct {
		name   string
		times  int
		inject func()
	}{
		{"kill the worker", 5, func() { crashAndRestart(t, r.Worker) }},
		{"kill the worker inside a Kafka transaction", 3, func() {
			freezeInsideTransaction(t, r)
			crashAndRestart(t, r.Worker)
		}},
		{"stop the worker", 1, func() { stopAndRestart(t, r.Worker) }},
		{"restart the task", 1, func() { r.Expect(http.MethodPost, "/tasks/0/restart", nil) }},
		{"cut the database's connections", 2, proxy.Sever},
		{"crash the database", 1, func() { crashAndRestart(t, r.Database.Server) }},
		{"stop the database", 1, func() { stopAndRestart(t, r.Database.Server) }},
		{"kill the broker", 1, func() { crashAndRestart(t, r.Kafka) }},
		{"stop the broker", 1, func() { stopAndRestart(t, r.Kafka) }},
	}
	var schedule []int
	for index, fault := range faults {
		for range fault.times {
			schedule = append(schedule, index)
		}
	}
	rand.Shuffle(len(schedule), func(i, j int) { schedule[i], schedule[j] = schedule[j], schedule[i] })
	for _, index := range schedule {
		awaitProgress(r) // So each fault hits a connector that is delivering.
		time.Sleep(rand.N(100 * time.Millisecond))
		t.Log(faults[index].name)
		faults[index].inject()
	}
	awaitProgress(r)
	stopWriting()

	log := checkLedger(t, r, history.CheckStream)
	if log.Overlaps == 0 || log.SharedPositions == 0 {
		t.Errorf("the workload was too tame: %d overlaps, %d rows sharing a position", log.Overlaps, log.SharedPositions)
	}
}

// freezeInsideTransaction freezes the worker at a moment when it has records in
// Kafka that it has not committed. The ledger must be under load.
func freezeInsideTransaction(t *testing.T, r *rig.Rig) {
	t.Helper()
	servers.Eventually(t, func(context.Context) error {
		// A transaction lasts a few milliseconds, unless there is a backlog.
		servers.Must(t, r.Worker.Freeze())
		r.Exec("INSERT INTO ledger (id) SELECT -nextval('tokens') FROM generate_series(1, 1000)")
		servers.Must(t, r.Worker.Thaw())
		time.Sleep(rand.N(10 * time.Millisecond))

		servers.Must(t, r.Worker.Freeze())
		time.Sleep(100 * time.Millisecond) // For a commit that is already on its way.
		if extent := r.Extent(r.Topic(history.Table)); extent.Stable.Sum() < extent.Written.Sum() {
			return nil
		}
		servers.Must(t, r.Worker.Thaw())
		return errors.New("the worker was never caught with a transaction open")
	})
}

func TestThawedWorkerCannotWriteBehindItsSuccessor(t *testing.T) {
	t.Parallel()
	r := newLedger(t, rig.Options{})
	r.Start()
	stopWriting := history.Churn(t, r.Database)
	awaitProgress(r)
	freezeInsideTransaction(t, r)

	zombie := r.Worker
	r.Worker = servers.NewWorker(t, r.Kafka, servers.WorkerOptions{Group: zombie.Group, Properties: zombie.Properties.Without("listeners")})
	awaitProgress(r)

	servers.Must(t, zombie.Thaw())
	r.Await(func(ctx context.Context) error {
		status, err := zombie.Status(ctx, r.Name)
		if err == nil && status.Worker != r.Worker.Address() {
			return errors.New("the thawed worker takes the owner to be " + status.Worker)
		}
		return err
	})
	awaitProgress(r)
	stopWriting()
	checkLedger(t, r, history.CheckStream)
}
