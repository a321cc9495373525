// Package crash lets a test end the shipped binary at an exact place, as a loss of the process would.
//
// It does nothing unless ROWTIDE_CRASH names a point and a visit: with "committed:3", the process kills itself the third
// time that it comes to that point. Nothing is flushed or closed first.
package crash

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

// Point is a place where a crash would be most awkward.
type Point string

// The points. Those of the pipeline are the same for every source and sink.
const (
	SlotCreated   Point = "slot-created"   // The log is held, and no position is stored.
	StretchRead   Point = "stretch-read"   // A part of a backlog was read through SQL, and the slot has not followed.
	WindowEmitted Point = "window-emitted" // A backfill has passed a piece on, and its cursor is not stored.
	Opened        Point = "opened"         // The sink has fenced earlier writers, and the source has not started.
	Unfinished    Point = "unfinished"     // The sink has a part of a source transaction or of a snapshot.
	Copied        Point = "copied"         // The sink has been given rows that were read from a table.
	Restructured  Point = "restructured"   // The sink has been given a truncate or a change of structure.
	Written       Point = "written"        // The sink has all of a transaction, and is about to commit.
	Committed     Point = "committed"      // The sink has committed, and the source has not been told.
	Acknowledged  Point = "acknowledged"   // The source has been told.
	Drafted       Point = "drafted"        // A state file's next content is written, and not yet in its place.
)

var (
	armed, fatalVisit = parse(os.Getenv("ROWTIDE_CRASH"))
	visits            atomic.Int64
)

func parse(setting string) (Point, int64) {
	name, number, _ := strings.Cut(setting, ":")
	visit, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return "", 0
	}
	return Point(name), visit
}

// Armed reports whether the process is to end at this point, for a caller that needs work to tell if it is there.
func (p Point) Armed() bool { return p == armed }

// Visit ends the process if this is the visit that was asked for.
func (p Point) Visit() {
	if !p.Armed() || visits.Add(1) != fatalVisit {
		return
	}
	fmt.Fprintf(os.Stderr, "crashing at %s, as ROWTIDE_CRASH asks\n", p)
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Kill()
	}
	os.Exit(137)
}
