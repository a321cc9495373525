package clickhouse

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/clickhouse/server"
)

const errViolatedConstraint proto.Error = 469

const (
	// longestRun is the most blocks that join an insert after its first.
	longestRun = 6
	// runPatience is how long an insert waits for its next block.
	runPatience = time.Second
)

// inserter stores blocks.
type inserter struct {
	conn     *server.Conn
	settings *Settings
	ledger   ledger
	// session tells the writer's queries from those of the pipeline's other writers.
	session string

	stamps     stampColumns
	hasJournal bool
	guesses    sink.Guesses
}

// insertAll stores blocks. Any that it takes from sequels join the insert of a block that came alone.
func (n *inserter) insertAll(ctx context.Context, blocks []*block, sequels <-chan *block) error {
	for _, b := range blocks {
		var err error
		switch {
		case len(b.gaps) > 0 || len(n.guesses) > 0:
			err = n.insertFilled(ctx, b)
		case len(blocks) == 1 && b.history == "":
			err = n.conn.InsertMore(n.named(ctx), b.table, n.stamps.input(b), n.awaitSequels(sequels))
		default:
			err = n.insert(ctx, b)
		}
		if server.HasCode(err, errViolatedConstraint) {
			err = cmp.Or(n.ledger.confirm(ctx), err) // It may be a later writer's fence.
		}
		if err != nil {
			return fmt.Errorf("writing to table %s: %w", b.table, err)
		}
	}
	return nil
}

func (n *inserter) awaitSequels(sequels <-chan *block) server.More {
	taken := 0
	return func(ctx context.Context) proto.Input {
		if taken++; taken > longestRun {
			return nil
		}
		select {
		case b, open := <-sequels:
			if open {
				return n.stamps.input(b)
			}
		case <-time.After(runPatience):
		case <-ctx.Done():
		}
		return nil
	}
}

// insert stores complete rows. The history comes first, because a replay passes over some updates that the table has.
func (n *inserter) insert(ctx context.Context, b *block) error {
	if b.rows() == 0 {
		return nil
	}
	input := n.stamps.input(b)
	if b.history != "" {
		if err := n.conn.Insert(n.named(ctx), b.history, input); err != nil {
			return err
		}
	}
	return n.conn.Insert(n.named(ctx), b.table, input)
}
