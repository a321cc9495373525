//go:build integration

package takeover

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// A journal is a table or a collection whose every write has the next number, and a connector for it that can move. A few
// keys are written again and again.
type journal struct {
	*rig.Connector
	t                 *testing.T
	debezium, rowtide *servers.Worker
	// script spells a transaction that makes the writes from one number up to another.
	script func(from, to int) string

	// writing is held for each transaction.
	writing sync.Mutex
	last    atomic.Int64
}

const journalKeys = 23

// newSharedDebezium starts a worker that has some connectors, for several journals.
func newSharedDebezium(t *testing.T, connectors ...string) *servers.Worker {
	return servers.NewDebezium(t, servers.SharedKafka(t), servers.Properties{
		"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false",
		// On a busy machine the defaults can cut a clean stop short of storing the offset.
		"task.shutdown.graceful.timeout.ms": "25000", "offset.flush.timeout.ms": "25000", "offset.flush.interval.ms": "500",
	}, connectors...)
}

func newJournal(t *testing.T, source rig.Source, debezium *servers.Worker, script func(from, to int) string) *journal {
	j := &journal{Connector: rig.NewConnector(t, source, servers.SharedKafka(t), nil), t: t, debezium: debezium, script: script}
	j.rowtide = j.Worker
	j.Config = j.Config.With(servers.Properties{
		"topic.creation.default.partitions": "4", "topic.creation.default.replication.factor": "1", "poll.interval.ms": "50",
	})
	return j
}

// newMySQLJournal has two columns of one type, so that rows read with the wrong structure have wrong values.
func newMySQLJournal(t *testing.T, server *servers.MySQL, debezium *servers.Worker) *journal {
	j := newJournal(t, rig.MySQL{MySQLDatabase: server.NewDatabase(t)}, debezium, func(from, to int) string {
		var script strings.Builder
		for ; from < to; from += 500 {
			var rows []string
			for number := from; number < min(from+500, to); number++ {
				rows = append(rows, fmt.Sprintf("(%d,%d,%d)", number%journalKeys, number, -number))
			}
			fmt.Fprintf(&script, "INSERT INTO journal (id, number, negative) VALUES %s "+
				"ON DUPLICATE KEY UPDATE number = VALUES(number), negative = VALUES(negative);", strings.Join(rows, ","))
		}
		return "BEGIN;" + script.String() + "COMMIT"
	})
	j.Exec("CREATE TABLE journal (id INT PRIMARY KEY, number INT, negative INT)")
	return j
}

func newMongoDBJournal(t *testing.T, debezium *servers.Worker) *journal {
	source := rig.MongoDB{MongoDBDatabase: servers.SharedMongoDB(t).NewDatabase(t)}
	j := newJournal(t, source, debezium, func(from, to int) string {
		// The server sends up to 16 MB at once, and a large transaction has to take more.
		filler := strings.Repeat("x", ((to-from)/100)<<15)
		var updates []string
		for number := from; number < to; number++ {
			updates = append(updates, fmt.Sprintf(
				`{"update":"journal","updates":[{"q":{"_id":%d},"u":{"number":%d,"negative":%d,"filler":"%s"},"upsert":true}]}`,
				number%journalKeys, number, -number, filler))
		}
		return "[" + strings.Join(updates, ",") + "]"
	})
	j.Config["mongodb.connection.string"] += "?replicaSet=" + servers.MongoDBReplicaSet // Debezium insists.
	j.Config["field.exclude.list"] = j.Name + ".journal.filler"
	j.Exec(`{"create":"journal"}`)
	return j
}

// startOnDebezium registers the connector there, and waits until it streams.
func (j *journal) startOnDebezium() {
	j.t.Helper()
	if _, ofMySQL := j.Source.(rig.MySQL); ofMySQL {
		j.Config["schema.history.internal.kafka.topic"] = "history." + j.Name
		j.Config["schema.history.internal.kafka.bootstrap.servers"] = j.Kafka.Address()
	}
	j.Worker = j.debezium
	servers.Must(j.t, j.write(j.t.Context(), 1))
	j.Register()
	j.awaitWrites()
}

func (j *journal) write(ctx context.Context, count int) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	from := int(j.last.Load()) + 1
	err := j.Source.Run(ctx, j.script(from, from+count))
	if err == nil {
		j.last.Add(int64(count))
	}
	return err
}

// churn writes small transactions until the function that it returns is called.
func (j *journal) churn() (stop func()) {
	ctx, cancel := context.WithCancel(j.t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for ticks := time.Tick(40 * time.Millisecond); ctx.Err() == nil; <-ticks {
			if err := j.write(context.WithoutCancel(ctx), 3); err != nil {
				j.t.Error(err)
				return
			}
		}
	})
	stop = func() {
		cancel()
		writer.Wait()
	}
	j.t.Cleanup(stop)
	return stop
}

// entry is what a record of the journal says.
type entry struct {
	Number, Negative int
	Flag             json.RawMessage
}

func (j *journal) entryOf(record *kgo.Record) (op string, after entry) {
	var event struct {
		Op    string
		After json.RawMessage
	}
	servers.Must(j.t, json.Unmarshal(record.Value, &event))
	var document string
	if json.Unmarshal(event.After, &document) == nil {
		event.After = json.RawMessage(document)
	}
	servers.Must(j.t, json.Unmarshal(event.After, &after))
	return event.Op, after
}

// delivered returns the highest number on the topic.
func (j *journal) delivered() (highest int) {
	for _, record := range j.Records(j.Topic("journal")) {
		_, after := j.entryOf(record)
		highest = max(highest, after.Number, after.Negative)
	}
	return highest
}

func (j *journal) awaitNumber(number int) {
	j.t.Helper()
	j.Await(func(context.Context) error {
		if highest := j.delivered(); highest < number {
			return fmt.Errorf("the topic has reached write %d of %d", highest, number)
		}
		return nil
	})
}

// awaitWrites waits until the connector has delivered all so far, and then one more.
func (j *journal) awaitWrites() {
	j.t.Helper()
	j.awaitNumber(int(j.last.Load()))
	servers.Must(j.t, j.write(j.t.Context(), 1))
	j.awaitNumber(int(j.last.Load()))
}

// command is `rowtide migrate` from the connector's worker to the other.
func (j *journal) command(arguments ...string) *exec.Cmd {
	binary, err := servers.Binary(j.t.Context())
	servers.Must(j.t, err)
	return exec.CommandContext(j.t.Context(), binary,
		append([]string{"migrate", "--from", j.Worker.URL(), "--to", j.other().URL(), j.Name}, arguments...)...)
}

func (j *journal) other() *servers.Worker {
	if j.Worker == j.debezium {
		return j.rowtide
	}
	return j.debezium
}

// move migrates the connector, and has it run on the other side even if it was stopped.
func (j *journal) move(arguments ...string) {
	j.t.Helper()
	output, err := j.command(arguments...).CombinedOutput()
	if j.t.Logf("%s", output); err != nil {
		j.t.Fatal(err)
	}
	j.Worker = j.other()
	j.Resume()
	j.awaitWrites()
}

// check wants each write once, in order on the one partition of its key, with a snapshot of the first alone.
func (j *journal) check() {
	j.t.Helper()
	servers.Eventually(j.t, func(context.Context) error {
		if count := len(j.Records(j.Topic("journal"))); count < int(j.last.Load()) {
			return fmt.Errorf("the topic has %d records for %d writes", count, j.last.Load())
		}
		return nil
	})
	seen, homes, latest := map[int]bool{}, map[string]int32{}, map[int32]int{}
	for _, record := range j.Records(j.Topic("journal")) {
		op, after := j.entryOf(record)
		home, known := homes[string(record.Key)]
		switch {
		case after.Number != -after.Negative || after.Number <= 0 || after.Flag != nil && string(after.Flag) != "true":
			j.t.Fatalf("a row was read with the wrong structure: %s", record.Value)
		case seen[after.Number] || after.Number < latest[record.Partition] || op == "r" && after.Number > 1:
			j.t.Fatalf("write %d is repeated or out of order: %s", after.Number, record.Value)
		case known && home != record.Partition:
			j.t.Fatalf("the key %s is on partitions %d and %d", record.Key, home, record.Partition)
		}
		seen[after.Number], homes[string(record.Key)], latest[record.Partition] = true, record.Partition, after.Number
	}
	if len(seen) != int(j.last.Load()) || len(homes) != journalKeys {
		j.t.Errorf("the topic has %d of %d writes, under %d keys", len(seen), j.last.Load(), len(homes))
	}
}
