package row

import (
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// time returns Write.Time.
func (r record) time() plan.Eval {
	own := plan.Compile(plan.Time)
	if r.direct() {
		return own
	}
	micros, millis := plan.Compile(r.sourceNumber("ts_us")), plan.Compile(r.sourceNumber("ts_ms"))
	return func(env *plan.Env) change.Value {
		if time := micros(env); time.State == change.Present {
			return time
		}
		if time := millis(env); time.State == change.Present {
			return change.Int(time.Number * 1000)
		}
		return own(env)
	}
}

// place returns Write.Place.
func (r record) place() []plan.Eval {
	if r.direct() && r.Variant.Table.FromMySQL() {
		// The rows of one event share its position.
		return []plan.Eval{r.time(), plan.Compile(plan.Position), plan.Compile(r.sourceNumber("row"))}
	}
	if r.direct() {
		return []plan.Eval{r.time(), plan.Compile(plan.Position)}
	}
	if !isStruct(r.source) {
		return nil
	}
	place := []plan.Eval{r.time()}
	for _, name := range []string{"lsn", "pos", "row"} {
		place = append(place, plan.Compile(r.sourceNumber(name)))
	}
	return place
}

// sourceNumber returns a whole number of the event's source, or null.
func (r record) sourceNumber(name string) plan.Expr {
	if found := r.source.At(name); found.Schema != nil && (found.Schema.Type == plan.Int64 || found.Schema.Type == plan.Int32) {
		return found.Expr
	}
	return plan.Null
}
