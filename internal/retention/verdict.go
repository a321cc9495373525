package retention

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/human"
)

const (
	// shortNotice is the time left at which a position that nobody reads is at risk, however little of its limit it has used.
	shortNotice = 6 * time.Hour
	// horizon is as far as a rate of growth is projected.
	horizon = 365 * 24 * time.Hour
)

// judge takes the growth in bytes a second, or nil.
func (f finding) judge(growth *int64, now time.Time) Slot {
	left := f.timeLeft(growth)
	slot := Slot{
		Kind: f.reader.Kind, Server: f.reader.Server, Instance: f.instance, Name: f.Name, Database: f.Database,
		Connector: f.reader.Connector, Active: f.Active, RetainedBytes: f.Bytes, GrowthBytesPerSecond: growth,
		LimitBytes: f.Limit, UntilLimitMs: milliseconds(left), WindowMs: milliseconds(f.Window), SampledAt: now.UTC(),
	}
	slot.Status, slot.Advice = f.verdict(left)
	if f.reader.Connector == "" && !f.Active && !f.Synced {
		slot.Loss = f.loss()
	}
	return slot
}

func milliseconds(duration *time.Duration) *int64 {
	if duration == nil {
		return nil
	}
	return new(max(duration.Milliseconds(), 0))
}

// timeLeft is that until the nearer of the limits on age and on size.
func (f finding) timeLeft(growth *int64) *time.Duration {
	switch {
	case f.Err != nil:
		return nil
	case f.Room != nil && *f.Room <= 0:
		return new(time.Duration(0))
	case f.Room == nil || growth == nil || *growth <= 0 || *f.Room / *growth > int64(horizon.Seconds()):
		return f.Left
	}
	bySize := time.Duration(*f.Room / *growth) * time.Second
	if f.Left != nil && *f.Left < bySize {
		return f.Left
	}
	return &bySize
}

// endangered does not go by the growth of what is being read, which rises and falls with each burst of writes.
func (f finding) endangered(left *time.Duration) bool {
	return f.Room != nil && f.Limit != nil && *f.Room <= *f.Limit/2 ||
		f.Left != nil && f.Window != nil && *f.Left < *f.Window/2 ||
		left != nil && *left < shortNotice && !f.Active
}

func (f finding) verdict(left *time.Duration) (Status, string) {
	switch {
	case errors.Is(f.Err, errNoSlot):
		return OK, f.Err.Error()
	case fault.ClassOf(f.Err) == fault.HistoryLost && f.reader.Connector == "":
		return Lost, clauses(f.Err.Error(), f.dropping())
	case fault.ClassOf(f.Err) == fault.HistoryLost && f.reader.Foreground:
		return Lost, clauses(f.Err.Error(), "to copy the tables afresh, give `rowtide run` the flag --resync")
	case fault.ClassOf(f.Err) == fault.HistoryLost:
		return Lost, clauses(f.Err.Error(), "to copy the tables afresh, run: rowtide resync "+f.reader.Connector)
	case f.Err != nil:
		return Unknown, f.Err.Error()
	case f.endangered(left) && left != nil:
		return AtRisk, clauses("the position may be lost in "+human.Duration(max(*left, 0)), f.remedy(), f.Extension)
	case f.endangered(left):
		return AtRisk, clauses("it has used over half of its limit", f.remedy(), f.Extension)
	case f.reader.Foreground && f.reader.Kind != KindSlot:
		return OK, "" // The server does not show who reads.
	case !f.Active && !f.Synced && !f.reader.Running:
		return Unread, clauses(f.unread(), f.remedy())
	case f.Swollen:
		return Behind, clauses("it holds more log than max_wal_size", f.remedy(), f.Extension)
	default:
		return OK, ""
	}
}

func (f finding) unread() string {
	if f.reader.Kind == KindSlot && f.Limit == nil && f.Left == nil {
		return "nobody reads it, and it holds the log without limit, until the disk is full"
	}
	return "nobody reads it"
}

func (f finding) remedy() string {
	name := f.reader.Connector
	switch {
	case f.Synced:
		return "it is a copy of the primary's, so look at that one's reader"
	case name == "" && f.Active:
		return "find out why its reader is slow"
	case name == "":
		return f.dropping()
	case f.reader.Foreground:
		return "keep `rowtide run` going, or end the pipeline with `rowtide remove`"
	case f.reader.Running:
		return "to see what holds its connector up, run: rowtide status " + name
	default:
		return "get connector " + name + " running, or delete it with --purge"
	}
}

func (f finding) dropping() string {
	advice := "if its reader is gone for good, run: rowtide slots drop " + f.Name
	if f.reader.Foreground {
		return advice + " SOURCE"
	}
	return advice
}

func (f finding) loss() string {
	switch {
	case f.Err != nil:
		return fmt.Sprintf("Slot %s on %s is invalid already, so no further change is lost.", f.Name, f.reader.Server)
	case f.Bytes == nil:
		return fmt.Sprintf("Slot %s on %s holds no log. Whatever was set up to use it will fail to connect.", f.Name, f.reader.Server)
	case f.Physical:
		return fmt.Sprintf("Slot %s on %s holds %s of log for a standby or a backup. Without it, that may be unable to catch up, "+
			"and need a new base backup.", f.Name, f.reader.Server, human.Bytes(*f.Bytes))
	default:
		return fmt.Sprintf("Slot %s on %s holds %s of log. The changes to database %s that its reader has not had will be lost for good, "+
			"and that reader will have to copy every table again. It may be a stopped `rowtide run`, a connector of another cluster "+
			"or a subscription.", f.Name, f.reader.Server, human.Bytes(*f.Bytes), f.Database)
	}
}

// clauses joins some, of which the last may be empty.
func clauses(parts ...string) string { return strings.TrimSuffix(strings.Join(parts, "; "), "; ") }
