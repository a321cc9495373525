package browse_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/test/servers"
)

func TestReadingEndsAfterMarkersAbortsAndCompaction(t *testing.T) {
	f := newFixture(t, 2)
	f.expect(browse.Query{})
	f.begin("a", record("a", "1"), record("b", "2"))(kgo.TryCommit)
	f.begin("b", record("a", "3"))(kgo.TryCommit)
	var aborted []*kgo.Record
	for i := range 30 {
		aborted = append(aborted, record(strconv.Itoa(i), "0"))
	}
	f.begin("c", aborted...)(kgo.TryAbort)
	f.expect(browse.Query{}, "1", "2", "3")
	f.expect(browse.Query{Last: new(2)}, "2", "3")
	f.expect(browse.Query{Last: new(0)})

	f.fake.Compact()
	f.expect(browse.Query{}, "2", "3")
	f.expect(browse.Query{Last: new(5)}, "2", "3")
}

func TestRecordBehindAnOpenTransactionIsWaitedFor(t *testing.T) {
	f := newFixture(t, 1)
	f.produce(record("k", "1"))
	end := f.begin("open", record("k", "0"))
	f.produce(record("k", "2"))
	lines := f.stream(browse.Query{Bare: true})
	_, err := io.ReadFull(lines, make([]byte, len(`{"value":1}`+"\n")))
	servers.Must(t, err)
	end(kgo.TryAbort)
	var rest strings.Builder
	if err := browse.Print(&rest, lines); err != nil || rest.String() != "2\n" {
		t.Errorf("got %q and %v", &rest, err)
	}
}

func TestLastTakesTheNewestOfAllPartitions(t *testing.T) {
	f := newFixture(t, 3)
	for i, partition := range []int32{0, 1, 2, 0, 1, 1} {
		next := record("k", strconv.Itoa(i))
		next.Partition, next.Timestamp = partition, time.Unix(int64(1e9+i), 0)
		f.produce(next)
	}
	if got := f.print(browse.Query{Last: new(3), Bare: true}); got != "3\n4\n5\n" && got != "4\n5\n3\n" {
		t.Errorf("got %q", got)
	}
}

func TestFollowingSeesANewLeaderAndANewPartition(t *testing.T) {
	f := newFixture(t, 1)
	servers.Must(t, f.fake.MoveTopicPartition(topic, 0, 0))
	f.produce(record("k", "1"))
	next := f.follow(browse.Query{})
	if got := next() + next(); got != `{"value":1}{"notice":"caught_up"}` {
		t.Fatalf("got %s", got)
	}
	servers.Must(t, f.fake.MoveTopicPartition(topic, 0, 1))
	_, err := kadm.NewClient(f.client).UpdatePartitions(t.Context(), 2, topic)
	servers.Must(t, err)
	f.client = f.connect()
	for partition := range int32(2) {
		f.produce(&kgo.Record{Partition: partition, Key: []byte("k"), Value: []byte("2")})
		if got := next(); got != `{"value":2}` {
			t.Fatalf("partition %d gave %s", partition, got)
		}
	}
}

func TestFastTopicIsSkippedAheadOfAndEveryGapIsCounted(t *testing.T) {
	const count = 2000
	f := newFixture(t, 1)
	next := f.follow(browse.Query{Rate: 5})
	next()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = record("k", strconv.Itoa(i))
	}
	f.begin("burst", records...)(kgo.TryCommit)
	skipped := false
	for offset := int64(0); offset < count; {
		var notice browse.Notice
		line := next()
		if servers.Must(t, json.Unmarshal([]byte(line), &notice)); notice.Kind == browse.Skipped {
			offset, skipped = offset+notice.Offsets, true
			continue
		}
		if line != fmt.Sprintf(`{"value":%d}`, offset) {
			t.Fatalf("offset %d is %s", offset, line)
		}
		offset++
	}
	if !skipped {
		t.Error("nothing was skipped")
	}
}

func TestListingCountsAndAMissingTopicIsNotCreated(t *testing.T) {
	f := newFixture(t, 2)
	f.produce(record("k", "1"), record("k", "2"))
	for _, name := range []string{"missing", "no name"} {
		if _, err := f.Open(t.Context(), name, f.written); !errors.Is(err, browse.ErrNoTopic) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	got, err := f.List(t.Context())
	if err != nil || len(got) != 1 || got[0].Name != topic || got[0].Partitions != 2 || *got[0].Records != 2 || *got[0].Bytes == 0 {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestStreamThatIsBrokenOffIsAFailure(t *testing.T) {
	var printed strings.Builder
	err := browse.Print(&printed, strings.NewReader(`{"value":1}`+"\n"+`{"value":2`))
	if !errors.Is(err, browse.ErrBrokenOff) || printed.String() != "1\n" {
		t.Errorf("got %q and %v", &printed, err)
	}
}
