package cluster

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/test/servers"
)

var shop = Connector{Name: "shop/é", Config: map[string]string{"slot.name": "shop"}, Target: Paused}

// site is a topic of a test's own.
type site struct {
	*testing.T
	Settings
}

func newSite(t *testing.T, address string) site {
	t.Helper()
	topic := broker.Topic{Name: "_rowtide-" + strings.ReplaceAll(t.Name(), "/", "-"), ReplicationFactor: 1}
	return site{t, Settings{Client: broker.Properties{"bootstrap.servers": address}, Topic: topic}}
}

func (s site) open(worker string) (*Store, State) {
	s.Helper()
	s.Worker = worker
	store, state, err := Open(s.Context(), s.Settings)
	servers.Must(s, err)
	s.Cleanup(store.Close)
	return store, state
}

func (s site) expectStored(want ...Connector) {
	s.Helper()
	if _, state := s.open("reader"); !reflect.DeepEqual(state.Connectors, want) {
		s.Errorf("the store holds %v, want %v", state.Connectors, want)
	}
}

func (s site) connect(options ...kgo.Opt) *kgo.Client {
	s.Helper()
	client, err := s.Client.Connect(options...)
	servers.Must(s, err)
	s.Cleanup(client.Close)
	return client
}

func fakeBroker(t *testing.T) *kfake.Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	servers.Must(t, err)
	t.Cleanup(fake.Close)
	return fake
}

func TestOnFakeBroker(t *testing.T) { testStore(t, fakeBroker(t).ListenAddrs()[0]) }

func testStore(t *testing.T, address string) {
	t.Helper()
	for name, test := range map[string]func(site){
		"StateSurvives": stateSurvives, "OlderOwnerCannotWrite": olderOwnerCannotWrite,
		"LostProducerIsReplaced": lostProducerIsReplaced, "NewerFormatIsRefused": newerFormatIsRefused,
	} {
		t.Run(name, func(t *testing.T) { test(newSite(t, address)) })
	}
}

func stateSurvives(s site) {
	store, _ := s.open("first")
	ctx := s.Context()
	servers.Must(s, errors.Join(
		store.MarkAdopted(ctx, "digest"),
		store.Save(ctx, shop), store.AddTopics(ctx, shop.Name, []string{"a", "b"}),
		store.ResetTopics(ctx, shop.Name), store.AddTopics(ctx, shop.Name, []string{"c"}),
		store.Save(ctx, Connector{Name: "gone", Target: Running}), store.AddTopics(ctx, "gone", []string{"d"}),
		store.Delete(ctx, "gone"),
	))
	want := State{Connectors: []Connector{shop}, Topics: map[string][]string{shop.Name: {"c"}}, Adopted: []string{"digest"}}
	if _, got := s.open("second"); !reflect.DeepEqual(got, want) {
		s.Errorf("got %v, want %v", got, want)
	}
}

func olderOwnerCannotWrite(s site) {
	older, _ := s.open("older")
	newer, _ := s.open("newer")
	for _, err := range []error{older.Save(s.Context(), Connector{Name: "stale", Target: Running}), older.Watch(s.Context())} {
		if fault.ClassOf(err) != fault.Fenced || !strings.Contains(err.Error(), "the worker at newer has taken over") {
			s.Errorf("the older owner got %v", err)
		}
	}
	servers.Must(s, newer.Save(s.Context(), shop))
	s.expectStored(shop)
}

func lostProducerIsReplaced(s site) {
	store, _ := s.open("only")
	_, _, err := s.connect(kgo.TransactionalID(s.Topic.Name)).ProducerID(s.Context())
	servers.Must(s, err)
	servers.Must(s, store.Save(s.Context(), shop))
	s.expectStored(shop)
}

func newerFormatIsRefused(s site) {
	s.open("first")
	record := &kgo.Record{Topic: s.Topic.Name, Key: []byte(`{"kind":"connector"}`), Value: []byte(`{"version":2}`)}
	servers.Must(s, s.connect().ProduceSync(s.Context(), record).FirstErr())
	if _, _, err := Open(s.Context(), s.Settings); err == nil || !strings.Contains(err.Error(), "format version 2") {
		s.Errorf("got %v", err)
	}
}

func TestChangeThatFailedButLandedIsUndone(t *testing.T) {
	fake := fakeBroker(t)
	s := newSite(t, fake.ListenAddrs()[0])
	store, _ := s.open("only")

	ctx, giveUp := context.WithCancel(t.Context())
	abandoned := make(chan struct{})
	fake.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.DropControl()
		giveUp()
		<-abandoned
		return nil, nil, false
	})
	err := store.Save(ctx, Connector{Name: "doubtful", Target: Running})
	close(abandoned)
	if err == nil {
		t.Fatal("the abandoned change succeeded")
	}
	if landed, err := store.journal.(*topicJournal).read(t.Context()); len(landed.state().Connectors) != 1 {
		t.Fatalf("the abandoned change did not land: %v", err)
	}
	servers.Must(t, store.Save(t.Context(), shop))
	s.expectStored(shop)
}

func TestChangeGivesUpWhileTheBrokerIsDown(t *testing.T) {
	fake := fakeBroker(t)
	store, _ := newSite(t, fake.ListenAddrs()[0]).open("only")
	fake.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := store.Save(ctx, shop); err == nil {
		t.Error("the change succeeded")
	}
}
