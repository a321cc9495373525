package connect_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/connecttest"
)

// fixture is a worker that runs the connector "shop", on a fake clock.
type fixture struct {
	*testing.T
	*connecttest.World
	worker *connect.Worker
}

func withShop(t *testing.T, test func(f *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, World: connecttest.NewWorld()}
		f.worker = f.Start(t)
		f.must(f.create(connecttest.Config("shop")))
		synctest.Wait()
		test(f)
	})
}

func (f *fixture) create(values config.Values) error {
	return f.worker.Create(f.Context(), values["name"], values, cluster.Running)
}

func (f *fixture) setTarget(target cluster.Target) error {
	return f.worker.SetTarget(f.Context(), "shop", target)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) mustRefuse(err, reason error, text string) {
	f.Helper()
	if !errors.Is(err, reason) || !strings.Contains(err.Error(), text) {
		f.Fatalf("got %v, want a refusal as %v that says %q", err, reason, text)
	}
}

// expect checks the states of the connector and its tasks, and that the last one's trace holds some text.
func (f *fixture) expect(trace string, states ...connect.State) {
	f.Helper()
	synctest.Wait()
	info, err := f.worker.Info("shop")
	f.must(err)
	statuses := append([]connect.Status{info.Connector}, info.Tasks...)
	last := statuses[len(statuses)-1].Trace
	sameState := func(status connect.Status, state connect.State) bool { return status.State == state }
	if !slices.EqualFunc(statuses, states, sameState) || !strings.Contains(last, trace) || (trace == "") != (last == "") {
		f.Fatalf("statuses are %v, want %v with the trace %q", statuses, states, trace)
	}
}

// expectRuns checks which of the pipelines that were ever started still run.
func (f *fixture) expectRuns(running ...bool) {
	f.Helper()
	synctest.Wait()
	var got []bool
	for _, run := range f.Runs() {
		got = append(got, !run.Ended())
	}
	if !slices.Equal(got, running) {
		f.Fatalf("running pipelines are %v, want %v", got, running)
	}
}

func TestPauseAndStopEndThePipelineAndResumeBuildsAnother(t *testing.T) {
	withShop(t, func(f *fixture) {
		f.must(f.setTarget(cluster.Paused))
		f.expectRuns(false)
		f.expect("", connect.Paused, connect.Paused)
		f.must(f.setTarget(cluster.Running))
		f.must(f.setTarget(cluster.Running))
		f.expectRuns(false, true)
		f.expect("", connect.Running, connect.Running)
		f.must(f.setTarget(cluster.Stopped))
		f.expectRuns(false, false)
		f.expect("", connect.Stopped)
	})
}

func TestConnectorShowsAsStoppedOnlyOnceItHas(t *testing.T) {
	withShop(t, func(f *fixture) {
		stopped := make(chan error)
		go func() { stopped <- f.setTarget(cluster.Stopped) }()
		f.expect("", connect.Running, connect.Running)
		f.must(<-stopped)
		f.expect("", connect.Stopped)
	})
}

func TestOnlyStopAndDeleteReleaseTheSource(t *testing.T) {
	withShop(t, func(f *fixture) {
		f.must(f.create(connecttest.Config("stock")))
		f.must(f.create(connecttest.Config("staff")))
		_, err := f.worker.Restart(f.Context(), "staff", false)
		f.must(err)
		f.must(f.setTarget(cluster.Paused))
		f.must(f.worker.Delete(f.Context(), "stock"))
		f.must(f.setTarget(cluster.Stopped))
		f.worker.Close()
		if got := f.Closed(); !slices.Equal(got, []string{"stock", "shop"}) {
			f.Fatalf("released %v", got)
		}
	})
}

func TestOutageShowsUntilChangesFlow(t *testing.T) {
	withShop(t, func(f *fixture) {
		f.Runs()[0].Health(errors.New("connection refused"))
		f.expect("connection refused", connect.Running, connect.Restarting)
		f.Runs()[0].Health(nil)
		f.expect("", connect.Running, connect.Running)
	})
}

func TestExhaustedSourceStaysRunning(t *testing.T) {
	withShop(t, func(f *fixture) {
		f.Runs()[0].Health(errors.New("connection refused"))
		f.Runs()[0].Outcome <- nil
		f.expect("", connect.Running, connect.Running)
	})
}

func TestRestartOnlyFailedRevivesJustAFailedTask(t *testing.T) {
	withShop(t, func(f *fixture) {
		_, err := f.worker.Restart(f.Context(), "shop", true)
		f.must(err)
		f.expectRuns(true)
		f.Runs()[0].Outcome <- errors.New("the slot is gone")
		f.expect("the slot is gone", connect.Running, connect.Failed)
		_, err = f.worker.Restart(f.Context(), "shop", true)
		f.must(err)
		f.expectRuns(false, true)
		f.expect("", connect.Running, connect.Running)
	})
}

func TestFailedBuildFailsTheConnectorToo(t *testing.T) {
	for trace, build := range map[string]func() error{
		"no such secret": func() error { return errors.New("no such secret") },
		"oops":           func() error { panic("oops") },
	} {
		withShop(t, func(f *fixture) {
			f.OnBuild = build
			_, err := f.worker.Restart(f.Context(), "shop", false)
			f.must(err)
			f.expect(trace, connect.Failed, connect.Failed)
		})
	}
}

func TestUnchangedConfigRestartsOnlyAFailedConnector(t *testing.T) {
	withShop(t, func(f *fixture) {
		_, err := f.worker.Put(f.Context(), "shop", connecttest.Config("shop"))
		f.must(err)
		f.expectRuns(true)
		f.Runs()[0].Outcome <- errors.New("the slot is gone")
		synctest.Wait()
		_, err = f.worker.Put(f.Context(), "shop", connecttest.Config("shop"))
		f.must(err)
		f.expectRuns(false, true)
	})
}

func TestNewWorkerRecallsTargetsAndTopicsWithoutValidating(t *testing.T) {
	withShop(t, func(f *fixture) {
		f.must(f.create(connecttest.Config("stock")))
		f.Runs()[0].TopicUsed("shop.public.orders")
		f.must(f.setTarget(cluster.Paused))
		f.worker.Close()

		f.OnValidate = func(context.Context, config.Values) config.Report { panic("validated") }
		f.worker = f.Start(f.T)
		f.expect("", connect.Paused, connect.Paused)
		f.expectRuns(false, false, true)
		if got := f.worker.Topics("shop"); !slices.Equal(got, []string{"shop.public.orders"}) {
			f.Fatalf("topics are %v", got)
		}
	})
}

func TestTopicsAreStoredAfterAnOutageAndGoWithTheirConnector(t *testing.T) {
	withShop(t, func(f *fixture) {
		var writes atomic.Int32
		f.OnWrite = func(context.Context) error {
			if writes.Add(1) == 1 {
				return errors.New("broker down")
			}
			return nil
		}
		f.Runs()[0].TopicUsed("orders")
		time.Sleep(time.Minute)
		if got := f.Stored().Topics["shop"]; len(got) != 1 || !got["orders"] {
			f.Fatalf("stored topics are %v", got)
		}
		f.must(f.worker.Delete(f.Context(), "shop"))
		if stored, listed := f.Stored(), f.worker.Topics("shop"); len(stored.Topics)+len(stored.Connectors)+len(listed) > 0 {
			f.Fatalf("%v is still stored, and %v listed", stored, listed)
		}
	})
}

func TestChangeThatCannotBeStoredIsNotMade(t *testing.T) {
	withShop(t, func(f *fixture) {
		f.OnWrite = func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}
		f.mustRefuse(f.setTarget(cluster.Stopped), context.DeadlineExceeded, "no answer from Kafka")
		f.mustRefuse(f.worker.Delete(f.Context(), "shop"), context.DeadlineExceeded, "no answer from Kafka")
		f.expect("", connect.Running, connect.Running)
		f.expectRuns(true)
	})
}

func TestSlowValidationHoldsUpOnlyItsOwnNameAndSlot(t *testing.T) {
	withShop(t, func(f *fixture) {
		proceed, outcomes := make(chan struct{}), make(chan error)
		f.OnValidate = func(_ context.Context, values config.Values) config.Report {
			if values["name"] == "slow" {
				<-proceed
			}
			return config.Report{}
		}
		for range 2 {
			go func() { outcomes <- f.create(connecttest.Config("slow")) }()
		}
		synctest.Wait()
		f.must(f.create(connecttest.Config("quick")))
		f.must(f.setTarget(cluster.Paused))
		rival := connecttest.Config("rival")
		rival["slot.name"] = "slow"
		f.mustRefuse(f.create(rival), connect.ErrInvalid, "belongs to connector slow")

		close(proceed)
		f.mustRefuse(errors.Join(<-outcomes, <-outcomes), connect.ErrConflict, "already exists")
		f.expectRuns(false, true, true)
	})
}

func TestSlotBelongsToOneConnectorOnEachServer(t *testing.T) {
	withShop(t, func(f *fixture) {
		f.must(f.setTarget(cluster.Stopped))
		rival := connecttest.Config("rival")
		rival["slot.name"], rival["database.hostname"], rival["database.port"] = "shop", "DB.example", "5432"
		f.mustRefuse(f.create(rival), connect.ErrInvalid, "slot.name shop on db.example:5432 belongs to connector shop")
		rival["database.port"] = "5433"
		f.must(f.create(rival))
	})
}

func TestSharedServerIDIsRefusedWithItsOwnRemedy(t *testing.T) {
	declared := func(name string) cluster.Connector {
		return cluster.Connector{Name: name, Config: config.Values{"connector.class": "MySql", "database.server.id": "7"}}
	}
	_, err := connect.Declare(nil, []cluster.Connector{declared("first"), declared("second")})
	if err == nil || !strings.Contains(err.Error(), "choose another database.server.id") {
		t.Errorf("got %v", err)
	}
}

func TestDeclaredConnectorReplacesConfigButKeepsTarget(t *testing.T) {
	withShop(t, func(f *fixture) {
		f.must(f.setTarget(cluster.Paused))
		values := connecttest.Config("shop")
		values["table.include.list"] = "public.orders"
		declared := cluster.Connector{Name: "shop", Config: values, Target: cluster.Running}
		changed, err := connect.Declare(f.Stored().Connectors, []cluster.Connector{declared})
		f.must(err)
		if got := changed[0]; got.Target != cluster.Paused || got.Config["table.include.list"] != "public.orders" {
			f.Fatalf("got %v", got)
		}

		declared.Name = "renamed"
		_, err = connect.Declare(f.Stored().Connectors, []cluster.Connector{declared})
		if err == nil || !strings.Contains(err.Error(), "belongs to connector shop") {
			f.Fatalf("declaring a second connector on the slot gave %v", err)
		}
	})
}
