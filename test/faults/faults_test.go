//go:build integration

package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rowtide/rowtide/test/bank"
	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

// A fault is one way to hurt a leg. It fails unless it sees that it has fired.
type fault struct {
	name string
	// fits reports whether it can happen to a leg.
	fits func(*leg) bool
	// inject leaves the leg running, unless that was in its first copy.
	inject func(*leg) error
}

// The faults of a first copy, in the order in which they can fire.
var (
	crashAtSlot = fault{"first copy: crash at slot-created", func(l *leg) bool { return l.kind == bank.Postgres },
		func(l *leg) error { return l.crash("slot-created:1") }}
	killInCopy  = fault{"first copy: kill", always, (*leg).killInCopy}
	crashInCopy = fault{"first copy: crash at copied", marksCopiedRows, func(l *leg) error { return l.crash(l.visit("copied", 2)) }}

	copyFaults = []fault{crashAtSlot, killInCopy, crashInCopy}
)

// The faults of a leg that streams.
var (
	kill   = fault{"kill", always, func(l *leg) error { l.linger(); return l.restart() }}
	freeze = fault{"freeze", always, (*leg).freeze}
	rival  = fault{"second instance", always, (*leg).rival}
	zombie = fault{"freeze, replace and thaw", hasSinkServer, (*leg).zombie}

	resetSource     = fault{"source: reset", always, func(l *leg) error { return l.reset(l.from) }}
	blackholeSource = fault{"source: black hole", always, func(l *leg) error { return l.blackhole(l.from, l.linger) }}
	delaySource     = fault{"source: delay", always, func(l *leg) error { return l.delay(l.from) }}
	resetSink       = fault{"sink: reset", hasSinkServer, func(l *leg) error { return l.reset(l.to) }}
	blackholeSink   = fault{"sink: black hole", hasSinkServer, func(l *leg) error { return l.blackhole(l.to, l.linger) }}
	delaySink       = fault{"sink: delay", hasSinkServer, func(l *leg) error { return l.delay(l.to) }}
	killStalled     = fault{"sink: black hole, then kill", hasSinkServer, (*leg).killStalled}
	lostReply       = fault{"sink: reply to a commit dropped", hasSinkServer, func(l *leg) error { return l.await(l.dropCommitReply()) }}

	crashOpened       = crashAt("opened", 1, always)
	crashWritten      = crashAt("written", 4, always)
	crashCommitted    = crashAt("committed", 4, always)
	crashAcknowledged = crashAt("acknowledged", 4, always)
	crashDrafted      = crashAt("drafted", 4, func(l *leg) bool { return l.route == toStdout })
	crashUnfinished   = fault{"crash at unfinished", readsTransactions, (*leg).crashInTransaction}
	crashRestructured = fault{"crash at restructured", mirrorsTables, (*leg).crashInDDL}
	crashInBacklog    = fault{"crash in a backlog that is read through SQL", catchesUpBySQL, (*leg).crashInBacklog}
	crashWindow       = backfillCrashAt("window-emitted")
	crashBackfilled   = backfillCrashAt("copied")

	streamFaults = []fault{
		kill, freeze, rival, zombie, resetSource, blackholeSource, delaySource, resetSink, blackholeSink, delaySink, killStalled, lostReply,
		crashOpened, crashWritten, crashCommitted, crashAcknowledged, crashDrafted, crashUnfinished, crashRestructured, crashWindow, crashBackfilled,
		crashInBacklog,
	}
)

func always(*leg) bool              { return true }
func hasSinkServer(l *leg) bool     { return l.to != nil }
func readsTransactions(l *leg) bool { return !l.readsTopics && l.kind != bank.Couchbase }
func catchesUpBySQL(l *leg) bool    { return !l.readsTopics && l.kind == bank.Postgres }
func mirrorsTables(l *leg) bool     { return l.kind.Relational() && !l.route.kafka && l.route.target != "" }

// marksCopiedRows is false where Couchbase's documents go out as mutations, copied or not.
func marksCopiedRows(l *leg) bool {
	return l.kind != bank.Couchbase || !l.route.kafka && l.route != toStdout
}

func crashAt(point string, visits int, fits func(*leg) bool) fault {
	return fault{"crash at " + point, fits, func(l *leg) error { return l.crashAndResume(l.visit(point, visits)) }}
}

func backfillCrashAt(point string) fault {
	return fault{"backfill: crash at " + point, readsTransactions, func(l *leg) error {
		return l.crashAndResume(point+":1", "--snapshot", l.source.Qualified(bank.Tables[l.random.IntN(2)]))
	}}
}

// visit picks one of the first visits to a point.
func (l *leg) visit(point string, visits int) string {
	return fmt.Sprintf("%s:%d", point, 1+l.random.IntN(visits))
}

// linger lets a fault last a while, or start at an unplanned moment.
func (l *leg) linger() { time.Sleep(time.Duration(l.random.IntN(200)) * time.Millisecond) }

// exitKilled is the status of a process that a signal has ended.
const exitKilled = -1

// crash replaces the process with one that kills itself at a point, and waits for that.
func (l *leg) crash(at string, flags ...string) error {
	if err := l.kill(); err != nil {
		return err
	}
	doomed, err := l.launch(at, flags...)
	if err != nil {
		return err
	}
	return l.awaitExit(doomed, exitKilled)
}

func (l *leg) crashAndResume(at string, flags ...string) error {
	return inTurn(func() error { return l.crash(at, flags...) }, l.start)
}

func (l *leg) crashInTransaction() error {
	return inTurn(l.kill, func() error {
		l.source.AskForLarge()
		return l.crashAndResume("unfinished:1")
	})
}

// crashInBacklog leaves the leg behind by two files of log and many empty transactions, among which the workload goes on.
// The leg picks its route by an estimate of the backlog. If it picks the WAL sender, it is made to fall behind again.
func (l *leg) crashInBacklog() error {
	const attempts = 5
	pad := func() error {
		return l.source.Run(l.ctx, `DO $$ BEGIN FOR i IN 1..20000 LOOP
			PERFORM txid_current(), CASE WHEN i % 10000 = 0 THEN pg_switch_wal() END; COMMIT;
		END LOOP; END $$`)
	}
	for range attempts {
		if err := inTurn(l.catchUp, l.kill, pad); err != nil {
			return err
		}
		fired, err := l.crashUnlessStreaming("stretch-read:1")
		if err != nil {
			return err
		}
		if err := l.start(); fired || err != nil {
			return err
		}
		l.t.Log("the WAL sender was chosen for a backlog that was meant for SQL")
	}
	return fmt.Errorf("the fault never fired, since the WAL sender was chosen %d times", attempts)
}

// crashUnlessStreaming starts a process that kills itself at a point, and ends it if it turns to the WAL sender first.
func (l *leg) crashUnlessStreaming(at string) (fired bool, err error) {
	doomed, err := l.launch(at)
	if err != nil {
		return false, err
	}
	err = l.await(func(context.Context) error {
		if doomed.Running() && !strings.Contains(doomed.Output(), "msg=streaming") {
			return fmt.Errorf("the process neither crashes nor streams: %s", lastWords(doomed))
		}
		return nil
	})
	if err != nil || doomed.Running() {
		return false, errors.Join(err, doomed.Kill())
	}
	return true, l.awaitExit(doomed, exitKilled)
}

func (l *leg) crashInDDL() error {
	alter := func() error {
		return l.source.Run(l.ctx, fmt.Sprintf("ALTER TABLE %s ADD extra%d int", bank.Tables[l.random.IntN(2)], l.source.Tick()))
	}
	return inTurn(l.kill, alter, func() error { return l.crashAndResume("restructured:1") })
}

// killInCopy holds the source still at some point of the tables' first half.
func (l *leg) killInCopy() error {
	const size = bank.OpeningSize
	defer l.from.Sever()
	l.from.HoldAfter(size/8 + l.random.IntN(size/3))
	return inTurn(l.start, func() error { return l.await(l.from.Holding) }, func() error { l.linger(); return l.kill() })
}

func (l *leg) freeze() error {
	return inTurn(l.process.Freeze, func() error { l.linger(); return l.process.Thaw() })
}

// rival starts a second process. One that prints must turn the newcomer away, and any other give way to it.
func (l *leg) rival() error {
	loser, err := l.launch("")
	if err != nil {
		return err
	}
	if l.route != toStdout {
		loser, l.process = l.process, loser
	}
	return l.awaitExit(loser, servers.ExitFenced)
}

// zombie thaws a process behind its successor, with old changes waiting in its socket.
func (l *leg) zombie() error {
	frozen := l.process
	replace := func() error {
		time.Sleep(3 * bank.LongestPause)
		l.from.Sever() // The source would give up on it in time.
		return l.start()
	}
	// It may stumble over what its successor has written before it learns that it is fenced.
	gone := func() error { return l.awaitExit(frozen, servers.ExitFenced, servers.ExitFailed) }
	return inTurn(frozen.Freeze, replace, l.catchUp, frozen.Thaw, gone)
}

func (l *leg) reset(end *rig.Proxy) error {
	l.linger()
	return l.await(func(context.Context) error {
		if end.Reset() == 0 {
			return errors.New("there was no connection to reset")
		}
		return nil
	})
}

func (l *leg) blackhole(end *rig.Proxy, meanwhile func()) error {
	defer end.Reset()
	err := l.await(end.Blackhole())
	meanwhile()
	return err
}

func (l *leg) delay(end *rig.Proxy) error {
	return l.await(end.Delay(5, time.Duration(20+l.random.IntN(100))*time.Millisecond))
}

// killStalled gives the process time to acknowledge what its sink does not have.
func (l *leg) killStalled() error {
	var killed error
	stalled := l.blackhole(l.to, func() {
		time.Sleep(3 * bank.LongestPause)
		killed = l.kill()
	})
	return errors.Join(stalled, killed, l.start())
}
