package bank

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/history"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// A destination is the far end of a route, as its readers see it.
type destination interface {
	// highestKeys returns one key for each table.
	highestKeys(context.Context) ([]int64, error)
	// rows returns both tables. Unless they are to be whole, it may give each body as unchanged.
	rows(ctx context.Context, whole bool) (map[int64]row, error)
}

type mirror struct {
	*targets.Target
	keyColumn string
}

func (m mirror) highestKeys(ctx context.Context) (keys []int64, err error) {
	number := "DECIMAL(18)" // A document's key is text.
	if m.Kind == targets.ClickHouse {
		number = "Int64"
	}
	for _, table := range Tables {
		key, err := m.Number(ctx, fmt.Sprintf("SELECT max(CAST(%s AS %s)) FROM %s", m.keyColumn, number, table))
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (m mirror) checkPosition(ctx context.Context) error {
	stored, err := m.Number(ctx, "SELECT count(*) FROM _rowtide_checkpoints WHERE checkpoint != ''")
	if err == nil && stored == 0 {
		return errors.New("no position is stored")
	}
	return err
}

func (m mirror) rows(ctx context.Context, whole bool) (map[int64]row, error) {
	body := "'" + unchanged + "'"
	if whole {
		body = "body"
	}
	rows := map[int64]row{}
	for _, table := range Tables {
		found, err := m.Query(ctx, fmt.Sprintf("SELECT %s, token, balance, %s FROM %s", m.keyColumn, body, m.Live(table)))
		if err != nil {
			return nil, err
		}
		for _, values := range found {
			number := func(column int) int64 {
				value, failure := strconv.ParseInt(values[column:column+1].String(), 10, 64)
				err = errors.Join(err, failure)
				return value
			}
			key, next := number(0), row{number(1), number(2), values[3:].String()}
			if _, twice := rows[key]; twice || err != nil || tableOf(key) != table {
				return nil, errors.Join(fmt.Errorf("%s should not have the row %.80s", table, values), err)
			}
			rows[key] = next
		}
	}
	return rows, nil
}

func (m mirror) checkTotal(ctx context.Context) error {
	total, err := m.Number(ctx, "SELECT (SELECT sum(balance) FROM checking) + (SELECT sum(balance) FROM savings)")
	if err == nil && total != bankTotal {
		return servers.Final(fmt.Errorf("%w: the total is %d, not %d", ErrUnbalanced, total, bankTotal))
	}
	return nil // A server that is down shows nothing wrong.
}

// A feed gathers events from topics or from standard output.
type feed struct {
	decode func(key, value []byte) (event, error)
	keyOf  func(token int64) int64

	mutex   sync.Mutex
	events  []event
	highest [2]int64
	failure error
}

func (f *feed) add(key, value []byte) {
	next, err := f.decode(key, value)
	if next.clue != 0 {
		next.key = f.keyOf(next.clue)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err == nil && !slices.Contains([]history.Op{history.Read, history.Create, history.Update, history.Delete}, next.op) {
		err = errors.New("the workload makes no such change")
	}
	if err != nil {
		f.failure = servers.Final(fmt.Errorf("cannot read %.300s: %w", value, err))
		return
	}
	f.events = append(f.events, next)
	f.highest[next.key%2] = max(f.highest[next.key%2], next.key)
}

func (f *feed) delivered() []event {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clip(f.events)
}

func (f *feed) highestKeys(context.Context) ([]int64, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clone(f.highest[:]), f.failure
}

func (f *feed) rows(context.Context, bool) (map[int64]row, error) { return replay(f.delivered()), nil }

// follow reads topics as a read_committed consumer, until the end of the test.
func (f *feed) follow(t *testing.T, kafka *servers.Kafka, topics []string) {
	t.Helper()
	client, err := kafka.Client(kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	servers.Must(t, err)
	t.Cleanup(client.Close)
	go func() {
		for t.Context().Err() == nil {
			for record := range client.PollFetches(t.Context()).RecordsAll() {
				if record.Value != nil {
					f.add(record.Key, record.Value)
				}
			}
		}
	}()
}

// lines returns the standard output for one process. A last line that a kill cut short is left out.
func (f *feed) lines() io.Writer { return &lineWriter{feed: f} }

type lineWriter struct {
	feed *feed
	rest []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.rest = append(w.rest, data...)
	for {
		line, rest, whole := bytes.Cut(w.rest, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		if !bytes.Contains(line, []byte(`"ddl":`)) { // MySQL's statements are printed too.
			w.feed.add(nil, line)
		}
		w.rest = rest
	}
}
