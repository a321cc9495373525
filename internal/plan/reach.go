package plan

import "github.com/rowtide/rowtide/internal/change"

// Reach says how far an expression's value holds, so that a format can write it once for neighbouring changes.
// Most of a Debezium event is not the row, and repeats.
type Reach uint8

// The reaches, from the shortest.
const (
	OneChange    Reach = iota
	SamePosition       // Neighbours in one context that also share a position, as the rows of a snapshot do.
	SameContext        // Neighbours in one batch that share their origin, time and marker.
	numberOfReaches
)

// ReachOf returns the reach of a scalar expression. It relies on functions depending on their arguments alone.
func ReachOf(expr Expr) Reach {
	shortest := func(parts ...Expr) Reach {
		reach := SameContext
		for _, part := range parts {
			reach = min(reach, ReachOf(part))
		}
		return reach
	}
	switch expr := expr.(type) {
	case nil, Const:
		return SameContext
	case Column:
		if expr.Image == Origin {
			return SameContext
		}
	case Meta:
		return map[Meta]Reach{Time: SameContext, Marker: SameContext, Now: SameContext, Position: SamePosition}[expr]
	case Call:
		return ReachOf(expr.Of)
	case Combine:
		return shortest(expr.Of...)
	case Concat:
		return shortest(expr...)
	case Case:
		return shortest(expr.On, expr.Present, expr.Null, expr.Unchanged, expr.Absent)
	}
	return OneChange
}

// Stamp returns a number that stays the same for as long as values of a reach do.
func (e *Env) Stamp(reach Reach) uint64 { return e.stamps[reach] }

func (e *Env) restamp(next *change.Change) {
	last := e.Change
	if last == nil || last.Origin != next.Origin || last.Time != next.Time || last.Marker != next.Marker {
		e.stamps[SameContext]++
		e.stamps[SamePosition]++
	} else if last.Position != next.Position {
		e.stamps[SamePosition]++
	}
}
