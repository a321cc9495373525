package retention_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/source"
)

type server struct {
	source.Retention
	err     error
	hangs   bool
	looks   atomic.Int64
	dropped []string
}

func serverWith(instance string, holds ...source.Hold) *server {
	return &server{Retention: source.Retention{Instance: instance, Holds: holds}}
}

func (s *server) DropSlot(_ context.Context, name string) error {
	s.dropped = append(s.dropped, name)
	return nil
}

type login struct{ *server }

func (l login) Retention(ctx context.Context, _ []change.Checkpoint) (source.Retention, error) {
	if l.looks.Add(1); l.hangs {
		<-ctx.Done()
		return source.Retention{}, ctx.Err()
	}
	return l.server.Retention, l.err
}

// reader returns a connector that has stored a position, and whose slot has its name.
func (s *server) reader(name, address string) retention.Reader {
	return retention.Reader{
		Connector: name, Kind: retention.KindSlot, Server: address, Slot: name, Log: login{s},
		Stored: func(context.Context) (change.Checkpoint, error) { return change.Checkpoint("{}"), nil },
		Redact: func(text string) string { return strings.ReplaceAll(text, "hunter2", "${env:PASSWORD}") },
	}
}

func newSampler() *retention.Sampler { return retention.NewSampler(slog.New(slog.DiscardHandler)) }

func sample(t *testing.T, readers ...retention.Reader) []retention.Slot {
	sampler := newSampler()
	sampler.Sample(t.Context(), readers)
	return sampler.Last()
}

func wantSlots(t *testing.T, slots []retention.Slot, want ...string) {
	t.Helper()
	var got []string
	for _, slot := range slots {
		got = append(got, fmt.Sprintf("%s of %q is %s", slot.Name, slot.Connector, slot.Status))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEachStateOfASlotHasItsStatusAndRemedy(t *testing.T) {
	day := 24 * time.Hour
	for name, test := range map[string]struct {
		hold    source.Hold
		running bool
		status  retention.Status
		advice  string
	}{
		"read":            {source.Hold{Active: true, Room: new(int64(99)), Limit: new(int64(100))}, true, retention.OK, ""},
		"in a snapshot":   {source.Hold{Bytes: new(int64(1))}, true, retention.OK, ""},
		"paused":          {source.Hold{Bytes: new(int64(1))}, false, retention.Unread, "until the disk is full; get connector shop running"},
		"stalled":         {source.Hold{Active: true, Swollen: true, Bytes: new(int64(1))}, true, retention.Behind, "rowtide status shop"},
		"half full":       {source.Hold{Active: true, Room: new(int64(50)), Limit: new(int64(100))}, true, retention.AtRisk, "half of its limit"},
		"past its limit":  {source.Hold{Room: new(int64(-5)), Limit: new(int64(100))}, false, retention.AtRisk, "lost in 0ms"},
		"half expired":    {source.Hold{Left: new(2 * day), Window: new(7 * day)}, false, retention.AtRisk, "lost in 2d0h"},
		"brief, read":     {source.Hold{Active: true, Left: new(time.Hour), Window: new(time.Hour)}, true, retention.OK, ""},
		"brief, not read": {source.Hold{Left: new(time.Hour), Window: new(time.Hour)}, false, retention.AtRisk, "lost in 1h0m"},
		"invalidated":     {source.Hold{Err: fault.HistoryLost.Errorf("gone")}, false, retention.Lost, "gone; to copy the tables afresh"},
	} {
		test.hold.Name = "shop"
		reader := serverWith("a", test.hold).reader("shop", "db:5432")
		reader.Running = test.running
		if got := sample(t, reader)[0]; got.Status != test.status || !strings.Contains(got.Advice, test.advice) || got.Loss != "" {
			t.Errorf("%s: got %+v, want %s with %q", name, got, test.status, test.advice)
		}
	}
}

func TestGrowthIsThatOfTheLastFiveMinutesAndGivesTheTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 1_000_000
		db, sampler := serverWith("a"), newSampler()
		var retained int64
		grow := func(perSecond int64, seconds int) retention.Slot {
			for range seconds {
				time.Sleep(time.Second)
				retained += perSecond
				db.Holds = []source.Hold{{Name: "shop", Bytes: new(retained), Room: new(limit - retained), Limit: new(int64(limit))}}
				sampler.Sample(t.Context(), []retention.Reader{db.reader("shop", "db:5432")})
			}
			return sampler.Last()[0]
		}
		if first := grow(0, 1); first.GrowthBytesPerSecond != nil || first.UntilLimitMs != nil {
			t.Errorf("one sample gave %+v", first)
		}
		if idle := grow(0, 600); *idle.GrowthBytesPerSecond != 0 || idle.UntilLimitMs != nil || idle.Status != retention.Unread {
			t.Errorf("no growth gave %+v", idle)
		}
		if busy := grow(500, 400); *busy.GrowthBytesPerSecond != 500 || *busy.UntilLimitMs != 1_600_000 || busy.Status != retention.AtRisk {
			t.Errorf("500 bytes a second gave %d and %d ms", *busy.GrowthBytesPerSecond, *busy.UntilLimitMs)
		}
	})
}

func TestAServerIsAskedOnceForAllItsConnectors(t *testing.T) {
	db := serverWith("a")
	var readers []retention.Reader
	for i := range 200 {
		reader := db.reader(fmt.Sprint("c", i), "db:5432")
		reader.Stored = nil // A slot that exists needs no position.
		readers, db.Holds = append(readers, reader), append(db.Holds, source.Hold{Name: reader.Slot})
	}
	if slots := sample(t, readers...); len(slots) != 200 || db.looks.Load() != 1 {
		t.Errorf("%d slots took %d looks", len(slots), db.looks.Load())
	}
}

func TestServerThatDoesNotAnswerIsUnknownAndDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, sampler := &server{hangs: true}, newSampler()
		readers := []retention.Reader{silent.reader("far", "a:1"), serverWith("b", source.Hold{Name: "near", Active: true}).reader("near", "b:1")}
		go sampler.Sample(t.Context(), readers)
		synctest.Wait()
		wantSlots(t, sampler.Last(), `near of "near" is ok`)
		wantSlots(t, retention.Merge(sampler.Last(), readers), `far of "far" is unknown`, `near of "near" is ok`)
		sampler.Sample(t.Context(), readers)
		if far := sampler.Last()[0]; !strings.Contains(far.Advice, "no answer within 10s") || silent.looks.Load() != 1 {
			t.Errorf("%d looks gave %+v", silent.looks.Load(), far)
		}
	})
}

func TestRefusedLoginIsPassedOverAndShowsNoSecret(t *testing.T) {
	refusing := &server{err: errors.New("hunter2 is wrong")}
	db := serverWith("a", source.Hold{Name: "old"}, source.Hold{Name: "new"})
	wantSlots(t, sample(t, refusing.reader("old", "db:1"), db.reader("new", "db:1")), `new of "new" is unread`, `old of "old" is unread`)
	if got := sample(t, refusing.reader("old", "db:1"))[0]; got.Advice != "the server cannot be asked: ${env:PASSWORD} is wrong" {
		t.Errorf("got %+v", got)
	}
}

func TestMissingSlotIsLostOnlyOnceAPositionIsStored(t *testing.T) {
	db := serverWith("a")
	fresh, sinkless := db.reader("fresh", "db:1"), db.reader("sinkless", "db:1")
	fresh.Stored = func(context.Context) (change.Checkpoint, error) { return nil, nil }
	sinkless.Stored = func(context.Context) (change.Checkpoint, error) { return nil, errors.New("down") }
	wantSlots(t, sample(t, fresh, sinkless, db.reader("used", "db:1")),
		`fresh of "fresh" is ok`, `sinkless of "sinkless" is unknown`, `used of "used" is lost`)
}

func TestSlotIsListedOnceUnderTwoAddressesAndNotForAnotherWorkersConnector(t *testing.T) {
	db := serverWith("a", source.Hold{Name: "one"}, source.Hold{Name: "two"}, source.Hold{Name: "stray"}, source.Hold{Name: "theirs"})
	theirs := db.reader("theirs", "db:1")
	theirs.Elsewhere = true
	wantSlots(t, sample(t, db.reader("one", "db:1"), theirs), `one of "one" is unread`, `stray of "" is unread`, `two of "" is unread`)
	db.Holds = db.Holds[:2]
	wantSlots(t, sample(t, db.reader("one", "db:1"), db.reader("two", "db.example:1")), `two of "two" is unread`, `one of "one" is unread`)
}

func TestSlotIsDroppedOnlyIfItIsKnownToBeNobodys(t *testing.T) {
	db := serverWith("a", source.Hold{Name: "shop"}, source.Hold{Name: "aliased"}, source.Hold{Name: "doubtful"},
		source.Hold{Name: "busy", Active: true}, source.Hold{Name: "copy", Synced: true}, source.Hold{Name: "namesake"})
	readers := []retention.Reader{
		db.reader("shop", "db:1"), db.reader("aliased", "db.example:1"),
		(&server{err: errors.New("down")}).reader("doubtful", "down:1"), serverWith("b").reader("namesake", "other:1"),
	}
	for name, want := range map[string]string{
		"shop": "delete shop --purge", "aliased": "belongs to connector aliased", "doubtful": "may be that of connector doubtful",
		"busy": "is being read", "copy": "drop it there", "absent": "no such slot", "namesake": "<nil>",
	} {
		if got := fmt.Sprint(retention.Drop(t.Context(), readers, "db:1", name)); !strings.Contains(got, want) {
			t.Errorf("dropping %s gave %s, want %s", name, got, want)
		}
	}
	if err := retention.Drop(t.Context(), readers, "unheard:1", "shop"); !errors.Is(err, retention.ErrNoSuchSlot) {
		t.Errorf("a server that no connector reads gave %v", err)
	}
	if fmt.Sprint(db.dropped) != "[namesake]" {
		t.Errorf("dropped %v", db.dropped)
	}
}
