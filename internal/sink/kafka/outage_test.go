//go:build integration

package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.MainOverlapping(m, 6) }

func cluster(t *testing.T) string {
	t.Helper()
	return servers.SharedKafka(t).Address()
}

// persist commits rows as the pipeline would, opening a new writer after each outage.
func (f *fixture) persist(s *kafka.Sink, checkpoint string, rows ...string) {
	f.t.Helper()
	servers.Eventually(f.t, func(ctx context.Context) error {
		writer, stored, err := s.Open(ctx)
		if err == nil {
			defer writer.Close()
			if string(stored) != checkpoint {
				err = f.try(writer, checkpoint, rows...)
			}
		}
		if err != nil && fault.ClassOf(err) != fault.Transient {
			return servers.Final(err)
		}
		return err
	})
}

func TestBothTransactionProtocols(t *testing.T) {
	t.Parallel()
	server := servers.NewKafka(t, servers.KafkaOptions{
		Settings: servers.Properties{"transaction.abort.timed.out.transaction.cleanup.interval.ms": "200"},
	})
	t.Run("a timeout under protocol 2 is an outage", func(t *testing.T) { testTimeout(t, server.Address()) })

	downgrade := kadm.FeatureUpdate{Feature: "transaction.version", MaxVersionLevel: 1, UpgradeType: 2}
	_, err := newFixture(t, server.Address()).admin.UpdateFeatures(t.Context(), false, downgrade)
	servers.Must(t, err)
	t.Run("a timeout under protocol 1 is an outage", func(t *testing.T) { testTimeout(t, server.Address()) })
	t.Run("a takeover under protocol 1 is final", func(t *testing.T) { testThawedWriter(t, server.Address()) })
}

func testTimeout(t *testing.T, address string) {
	t.Helper()
	f := newFixture(t, address)
	f.Client["transaction.timeout.ms"] = "2000"
	s := f.sink()
	f.persist(s, `{"n":1}`, "1=a")
	writer := f.open(s, `{"n":1}`)
	f.leaveOpen(writer, "2=b")
	f.expect(f.topic, "1=a") // Waits for the broker to abort.
	expectFault(t, f.try(writer, `{"n":3}`, "3=c"), fault.Transient, "transaction.timeout.ms")
	writer.Close()
	f.persist(s, `{"n":3}`, "2=b", "3=c")
	f.expect(f.topic, "1=a", "2=b", "3=c")
}

func TestOutageSurfacesAndPasses(t *testing.T) {
	t.Parallel()
	flood := inserts(numbered(1000, strings.Repeat("x", 1000))...)
	blocked := map[string]func(*fixture, sink.Writer) error{
		"commit": func(f *fixture, writer sink.Writer) error { return f.try(writer, `{"n":3}`, "3=c") },
		"write": func(_ *fixture, writer sink.Writer) error {
			for range 20 {
				if err := writer.Write(t.Context(), flood); err != nil {
					return err
				}
			}
			return errors.New("the buffer took 20 MB")
		},
		"open": func(f *fixture, _ sink.Writer) error {
			_, _, err := f.sink().Open(t.Context())
			return err
		},
	}
	outages := map[string]struct{ begin, end func(*servers.Kafka) error }{
		"killed": {(*servers.Kafka).Kill, func(server *servers.Kafka) error { return server.Start(t.Context()) }},
		"frozen": {(*servers.Kafka).Freeze, (*servers.Kafka).Thaw},
	}
	for _, name := range servers.SampleKeys(t, 1, outages) {
		outage := outages[name]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := servers.NewKafka(t, servers.KafkaOptions{})
			sinks, failures := map[*fixture]*kafka.Sink{}, make(chan error)
			begun := make(chan struct{})
			for call, block := range blocked {
				f := newFixture(t, server.Address())
				sinks[f] = f.sink()
				writer := f.open(sinks[f], "")
				f.commit(writer, `{"n":1}`, "1=a")
				f.leaveOpen(writer, "2=b")
				go func() {
					<-begun
					err := block(f, writer)
					writer.Close()
					failures <- fmt.Errorf("%s: %w", call, err)
				}()
			}
			servers.Must(t, outage.begin(server))
			start := time.Now()
			close(begun)
			for range blocked {
				expectFault(t, <-failures, fault.Transient)
			}
			if waited := time.Since(start); waited > 2*broker.Patience {
				t.Errorf("the outage took %v to surface", waited)
			}

			servers.Must(t, outage.end(server))
			for f, s := range sinks {
				f.persist(s, `{"n":3}`, "2=b", "3=c")
				f.expect(f.topic, "1=a", "2=b", "3=c")
			}
		})
	}
}

func TestDeletedTopicIsCreatedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, cluster(t))
	s := f.sink()
	writer := f.open(s, "")
	f.commit(writer, `{"n":1}`, "1=a")
	servers.DeleteTopic(t, f.admin, f.topic)
	expectFault(t, f.try(writer, `{"n":2}`, "2=b"), fault.Transient)
	writer.Close()
	f.persist(s, `{"n":2}`, "2=b")
	f.expect(f.topic, "2=b")
}

func TestOpenWaitsOutAnotherConnectorsTransaction(t *testing.T) {
	t.Parallel()
	f, neighbour := newFixture(t, cluster(t)), newFixture(t, cluster(t))
	f.Topic.Partitions = 1
	writer := f.open(f.sink(), "")
	f.commit(writer, `{"n":1}`)

	// The next position lands behind an open transaction, and so past the last stable offset.
	neighbour.topic = f.Topic.Name
	neighbour.shape.Topic = plan.Text(f.Topic.Name)
	holder := neighbour.open(neighbour.sink(), "")
	neighbour.leaveOpen(holder, "other=x")
	f.commit(writer, `{"n":2}`)

	var closing sync.WaitGroup
	defer closing.Wait()
	closing.Go(func() {
		time.Sleep(time.Second) // Long enough for an Open that does not wait to return the wrong position.
		holder.Close()
	})
	f.open(f.sink(), `{"n":2}`)
}
