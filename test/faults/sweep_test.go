//go:build integration && soak

package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/rowtide/rowtide/test/bank"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
	"github.com/rowtide/rowtide/test/targets"
)

// An errand is what a process does before it exits: it catches up, perhaps with a copy.
type errand string

const (
	resume   errand = "resume"
	resync   errand = "resync"
	backfill errand = "backfill"
)

// A sweep cuts the connections at one end of a lane's last leg.
type sweep struct {
	kind    *bank.Kind
	way     route
	atSink  bool
	errands []errand
}

// Between them these use every driver, at each end that it serves.
var sweeps = map[string]sweep{
	"from-postgres":      {bank.Postgres, directlyTo(targets.Postgres), false, []errand{resume, resync, backfill}},
	"from-mysql":         {bank.MySQL, directlyTo(targets.Postgres), false, []errand{resume, resync, backfill}},
	"from-mongodb":       {bank.MongoDB, directlyTo(targets.Postgres), false, []errand{resume, resync, backfill}},
	"from-couchbase":     {bank.Couchbase, directlyTo(targets.Postgres), false, []errand{resume, resync}},
	"from-kafka":         {bank.Postgres, byKafkaTo(targets.Postgres), false, []errand{resume}},
	"to-kafka":           {bank.Postgres, toKafka, true, []errand{resume}},
	"to-postgres":        {bank.Postgres, directlyTo(targets.Postgres), true, []errand{resync}},
	"to-mysql":           {bank.Postgres, directlyTo(targets.MySQL), true, []errand{resync}},
	"to-clickhouse":      {bank.Postgres, directlyTo(targets.ClickHouse), true, []errand{resync}},
	"to-clickhouse-http": {bank.Postgres, byKafkaTo(targets.ClickHouse), true, []errand{resume}},
}

// TestSoakConnectionLostAtEachExchangeIsOnlyAnOutage reaches the moments that random faults all but never hit, such as those of a start.
func TestSoakConnectionLostAtEachExchangeIsOnlyAnOutage(t *testing.T) {
	t.Parallel()
	seed := setting(t, "ROWTIDE_FAULT_SEED", rand.Uint64N(1e9))
	for name, s := range sweeps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTrial(t, s.kind, seed)
			r.addLane(s.way)
			servers.Must(t, r.run(nil, func(*lane) []fault { return []fault{{"a cut at each exchange", isLast, s.inject}} }))
		})
	}
}

func isLast(l *leg) bool { return l == l.legs[len(l.legs)-1] }

func (s sweep) inject(l *leg) error {
	end := l.from
	if s.atSink {
		end = l.to
	}
	failure := l.kill()
	for _, job := range s.errands {
		failure = errors.Join(failure, l.cutEachExchange(end, job))
	}
	end.Sever()
	return errors.Join(failure, l.start())
}

// cutEachExchange runs an errand again and again, with a cut that comes one exchange later each time, until it comes too late.
func (l *leg) cutEachExchange(end *rig.Proxy, job errand) error {
	flags := map[errand][]string{resync: {"--resync"}, backfill: {"--snapshot", l.source.Qualified(bank.Tables[0])}}[job]
	for exchange := int64(1); ; exchange++ {
		manner := rig.Manners[l.random.IntN(len(rig.Manners))]
		fired := end.CutExchange(exchange, manner)
		process, err := l.launch("", append(flags, "--until-caught-up")...)
		if err == nil {
			err = l.awaitExit(process, servers.ExitSucceeded)
		}
		if err != nil {
			return fmt.Errorf("%s, with exchange %d %s: %w", job, exchange, manner, err)
		}
		if err := fired(l.ctx); err != nil && exchange == 1 {
			return err
		} else if err != nil {
			l.t.Logf("%s: %d cuts", job, exchange-1)
			return nil
		}
	}
}
