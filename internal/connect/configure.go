package connect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

// NameProperty is the property that holds a connector's name.
const NameProperty = "name"

// Create validates and adds a connector.
func (w *Worker) Create(ctx context.Context, name string, values config.Values, target cluster.Target) error {
	return w.change(ctx, name, func(ctx context.Context) error {
		if _, err := w.find(name); err == nil {
			return refuse(ErrConflict, "Connector %s already exists", name)
		}
		return w.configure(ctx, cluster.Connector{Name: name, Target: target}, values)
	})
}

// Put validates and replaces a connector's config. If there is no such connector, it adds one.
func (w *Worker) Put(ctx context.Context, name string, values config.Values) (created bool, err error) {
	err = w.change(ctx, name, func(ctx context.Context) error {
		current, missing := w.find(name)
		if created = missing != nil; created {
			current = cluster.Connector{Name: name, Target: cluster.Running}
		}
		return w.configure(ctx, current, values)
	})
	return created, err
}

// Patch sets some of a connector's properties and removes others.
func (w *Worker) Patch(ctx context.Context, name string, set config.Values, remove []string) error {
	return w.changeExisting(ctx, name, func(ctx context.Context, current cluster.Connector) error {
		// Secrets go through the mask, so a patch that names another host cannot take them along.
		values := connector.Masked(current.Config)
		maps.Copy(values, set)
		for _, property := range remove {
			delete(values, property)
		}
		return w.configure(ctx, current, values)
	})
}

// Validate checks a config, and changes nothing. Masks stand for the secrets of the connector that it names.
func (w *Worker) Validate(ctx context.Context, values config.Values) (config.Report, error) {
	current, _ := w.find(values[NameProperty]) // Without a connector, no mask stands for anything.
	values, err := connector.Unmasked(values, current.Config)
	if err != nil {
		return config.Report{}, invalid(err.Error())
	}
	return w.runtime.Validate(ctx, values), nil
}

// Delete ends a connector's pipeline and forgets the connector. Its position stays, as in Connect.
func (w *Worker) Delete(ctx context.Context, name string) error {
	return w.changeExisting(ctx, name, func(_ context.Context, current cluster.Connector) error {
		var deleted cluster.Connector
		err := w.withServer(func(ctx context.Context) (err error) {
			deleted, err = w.cluster.Delete(ctx, name)
			return err
		})
		if err != nil {
			return err
		}
		w.log.Info("connector deleted", "connector", name)
		unsettled := w.settle(name, func(*cluster.State) cluster.Connector { return deleted })
		w.release(current)
		// Only now can the pipeline add no more topics.
		return errors.Join(unsettled, w.withServer(func(ctx context.Context) error { return w.topics.reset(ctx, name) }))
	})
}

func (w *Worker) configure(ctx context.Context, current cluster.Connector, submitted config.Values) error {
	values, err := completed(current, submitted)
	if err != nil {
		return err
	}
	// Tools apply the same config again and again, and each restart would begin a snapshot anew.
	if _, failed := w.failure(current.Name); maps.Equal(values, current.Config) && !failed {
		return nil
	}

	next := current
	next.Config = values
	if err := w.reserve(next.Name, connector.Claim(values)); err != nil {
		return err
	}
	if err := w.requireValid(ctx, values); err != nil {
		return err
	}
	return w.replace(next, "connector configured")
}

// completed returns a submitted config as it would be stored: with its name, and with a secret for each mask.
func completed(current cluster.Connector, submitted config.Values) (config.Values, error) {
	if err := checkName(current.Name, submitted); err != nil {
		return nil, err
	}
	values, err := connector.Unmasked(submitted, current.Config)
	if err != nil {
		return nil, invalid(err.Error())
	}
	values[NameProperty] = current.Name
	return values, nil
}

func checkName(name string, values config.Values) error {
	if inConfig, found := values[NameProperty]; found && strings.TrimSpace(inConfig) != name {
		return refuse(ErrInvalid, "Connector name configuration (%s) doesn't match connector name in the URL (%s)",
			inConfig, name)
	}
	// No URL could address a connector named by dots alone.
	if name == "" || name == "." || name == ".." || name != strings.TrimSpace(name) ||
		!utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return invalid(fmt.Sprintf(`name is %q; it must be text without control characters or surrounding spaces, `+
			`and not empty, "." or ".."`, name))
	}
	return nil
}

func (w *Worker) requireValid(ctx context.Context, values config.Values) error {
	report := w.runtime.Validate(ctx, values)
	for _, warning := range report.Warnings {
		w.log.Warn(warning, "connector", values[NameProperty])
	}
	return refusalOf(report)
}

// refusalOf is nil for a report that has no problem.
func refusalOf(report config.Report) error {
	var problems []string
	for _, problem := range report.Problems {
		if strings.Contains(problem.Message, problem.Property) {
			problems = append(problems, problem.Message)
		} else {
			problems = append(problems, problem.Property+": "+problem.Message)
		}
	}
	if len(problems) > 0 {
		return invalid(problems...)
	}
	return nil
}

func invalid(problems ...string) error {
	return refuse(ErrInvalid, "Connector configuration is invalid and contains the following %d error(s):\n%s",
		len(problems), strings.Join(problems, "\n"))
}
