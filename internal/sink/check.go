package sink

import (
	"context"
	"fmt"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
)

// TableChecker can tell beforehand whether it could take some tables.
type TableChecker interface {
	CheckTables(context.Context, []*change.Table) (fault.Problems, error)
}

// Refused turns an error in a Check into a problem, unless it is an outage. With badLogin, the password is to blame.
func Refused(destination string, err error, badLogin bool) (fault.Problems, error) {
	if fault.ClassOf(err) == fault.Transient {
		return nil, err
	}
	property := URLProperty
	if badLogin {
		property = passwordProperty
	}
	return fault.Problems{{Property: property, Message: fmt.Sprintf("%s cannot be used: %v", destination, err)}}, nil
}

// Foresee returns the writes that some tables lead to, and a problem for each table that cannot be planned. They are
// complete if every table has one, which it lacks if its destination depends on its rows.
func Foresee(
	rows *row.Settings, planner plan.Planner, tables []*change.Table,
) (writes []*row.Write, problems fault.Problems, complete bool) {
	complete = true
	for _, table := range tables {
		found, err := rows.Describe(planner, table)
		if err != nil {
			problems = append(problems, fault.Problem{Property: URLProperty, Message: fmt.Sprintf("table %s: %v", table, err)})
		}
		writes = append(writes, found...)
		complete = complete && len(found) > 0
	}
	return writes, problems, complete
}
