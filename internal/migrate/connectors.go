package migrate

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/fault"
)

// Names lists the worker's connectors.
func (w *Worker) Names(ctx context.Context) ([]string, error) {
	names, err := get[[]string](ctx, w, "/connectors")
	slices.Sort(names)
	return names, err
}

// config returns nil if there is no such connector.
func (w *Worker) config(ctx context.Context, name string) (config.Values, error) {
	properties, err := get[map[string]*string](ctx, w, client.ConnectorPath(name, "/config"))
	if client.RefusedWith(err, http.StatusNotFound) {
		return nil, nil
	}
	values := config.Values{}
	for property, value := range properties {
		if value != nil {
			values[property] = *value
		}
	}
	return values, err
}

// create adds a connector that does not run.
func (w *Worker) create(ctx context.Context, name string, values config.Values) error {
	return w.send(ctx, http.MethodPost, "/connectors", encode(struct {
		Name   string        `json:"name"`
		Config config.Values `json:"config"`
		State  state         `json:"initial_state"`
	}{name, values, stopped}))
}

// configure replaces the config of a connector, which must exist: one that this call created would run at once.
func (w *Worker) configure(ctx context.Context, name string, values config.Values) error {
	if _, err := get[json.RawMessage](ctx, w, client.ConnectorPath(name, "")); err != nil {
		return err
	}
	return w.send(ctx, http.MethodPut, client.ConnectorPath(name, "/config"), encode(values))
}

// validate returns the worker's warnings about a config, or its objections.
func (w *Worker) validate(ctx context.Context, values config.Values) (warnings []string, err error) {
	path := "/connector-plugins/" + url.PathEscape(strings.TrimSpace(values[classProperty])) + "/config/validate"
	verdict, err := call[struct {
		Warnings []string
		Configs  []struct {
			Value struct {
				Name   string
				Errors []string
			}
		}
	}](ctx, w, http.MethodPut, path, encode(values))
	if err != nil {
		return nil, err
	}
	var problems []string
	for _, entry := range verdict.Configs {
		for _, message := range entry.Value.Errors {
			if !strings.Contains(message, entry.Value.Name) {
				message = entry.Value.Name + ": " + message
			}
			problems = append(problems, message)
		}
	}
	if len(problems) > 0 {
		return nil, fault.Operator.Errorf("%s refuses its config:\n%s", w.Label, strings.Join(problems, "\n"))
	}
	return verdict.Warnings, nil
}

// topics lists those that a connector has written or read. Kafka Connect may have been told to keep no such list.
func (w *Worker) topics(ctx context.Context, name string) ([]string, error) {
	lists, err := get[map[string]struct{ Topics []string }](ctx, w, client.ConnectorPath(name, "/topics"))
	if client.RefusedWith(err, http.StatusForbidden) {
		return nil, nil
	}
	return lists[name].Topics, err
}
