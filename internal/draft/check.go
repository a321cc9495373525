package draft

import (
	"context"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
)

// Check looks at as much as has been chosen: the source's server, then its tables too, then the destination too.
func (d Desk) Check(ctx context.Context, draft Draft) (Findings, error) {
	r, err := d.resolve(draft)
	if err != nil {
		return Findings{}, err
	}
	parsed, report := r.parse()
	if name := strings.TrimSpace(r.values[nameProperty]); d.Stored[name] != nil && !r.edits {
		report.Reject(nameProperty, "a connector is named %s already; choose another name", name)
		return findingsOf(report), nil
	}
	switch {
	case parsed == nil:
	case r.destination.id != "":
		report.Merge(parsed.Check(ctx))
	case len(draft.Tables) > 0:
		report.Merge(parsed.CheckSource(ctx))
	default:
		report.Merge(parsed.CheckServer(ctx))
	}
	return findingsOf(report), nil
}

func findingsOf(report config.Report) Findings {
	return Findings{Problems: problemsOf(report.Problems), Warnings: append([]string{}, report.Warnings...)}
}

func problemsOf(found fault.Problems) []Problem {
	problems := make([]Problem, len(found))
	for i, problem := range found {
		problems[i] = takeApart(problem)
	}
	return problems
}

// takeApart relies on the form of every message: "CAUSE; REMEDY", where the remedy may end in "run: COMMAND", and that in
// "; then STEP".
func takeApart(found fault.Problem) Problem {
	problem := Problem{Property: found.Property}
	prose, command, hasCommand := strings.Cut(found.Message, " run: ")
	if !hasCommand || strings.Contains(command, " run: ") {
		problem.Cause, problem.Remedy, _ = strings.Cut(found.Message, "; ")
		return problem
	}
	problem.Cause, problem.Remedy, _ = strings.Cut(prose+" run this", "; ")
	if problem.Remedy == "" {
		problem.Cause, problem.Remedy = prose, "run this"
	}
	if statement, step, hasStep := strings.Cut(command, "; then "); hasStep {
		command, problem.Remedy = statement+";", problem.Remedy+", then "+step
	}
	problem.Command = command
	return problem
}
