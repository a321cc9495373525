package row

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

func apply(settings *Settings, properties ...string) config.Report {
	values := config.Values{}
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		values[name] = value
	}
	return settings.Properties().Apply(values, config.Providers{})
}

func configured(t *testing.T, properties ...string) Settings {
	t.Helper()
	var settings Settings
	if err := apply(&settings, properties...).Problems.Err(); err != nil {
		t.Fatal(err)
	}
	return settings
}

// transcript runs a batch and spells each write, as in: update public.t *id=2 a="x" was 1
func transcript(settings Settings, planner plan.Planner, batch *change.Batch) (lines []string, err error) {
	err = runnerOf(settings, planner, func(write *Write, env *plan.Env) {
		if line := spell(write, env); env.Err() == nil {
			lines = append(lines, line)
		}
	}).Run(batch)
	return lines, err
}

func runnerOf(settings Settings, planner plan.Planner, deliver func(*Write, *plan.Env)) *plan.Runner {
	return plan.NewRunner(planner, func(shape plan.Shape) (plan.Step, error) {
		return settings.Compile(shape, func(write Write) (plan.Step, error) {
			return func(env *plan.Env) error {
				deliver(&write, env)
				return env.Err()
			}, nil
		})
	})
}

var opNames = [...]string{"read", "create", "update", "delete", "truncate", "describe", "copy"}

func spell(write *Write, env *plan.Env) string {
	table := write.Table
	words := []string{opNames[write.Op], table.Schema + "/" + table.Name}
	for i, column := range table.Columns {
		word := column.Name
		if slices.Contains(table.Key, i) {
			word = "*" + word
		}
		if write.Op < change.Describe {
			word += "=" + column.Type.Format(write.Values[i](env))
		}
		words = append(words, word)
	}
	if write.KeyChanged {
		words = append(words, "rekeyed")
	}
	for i, old := range write.Old {
		if len(table.Key) > 0 {
			i = table.Key[i]
		}
		words = append(words, fmt.Sprintf("old.%s=%s", table.Columns[i].Name, table.Columns[i].Type.Format(old(env))))
	}
	return strings.Join(words, " ")
}

// outcome is a transcript, and the error that ended it.
type outcome struct {
	lines []string
	err   error
}

func (o outcome) is(t *testing.T, want ...string) {
	t.Helper()
	if o.err != nil || !slices.Equal(o.lines, want) {
		t.Errorf("got error %v and\n%s\nwant\n%s", o.err, strings.Join(o.lines, "\n"), strings.Join(want, "\n"))
	}
}

func (o outcome) fails(t *testing.T, class fault.Class, cause string) {
	t.Helper()
	if o.err == nil || fault.ClassOf(o.err) != class || !strings.Contains(o.err.Error(), cause) {
		t.Errorf("got %q and error %v; want an error of class %d about %q", o.lines, o.err, class, cause)
	}
}
