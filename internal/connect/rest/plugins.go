package rest

import (
	"net/http"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

const classProperty = "connector.class"

type pluginBody struct {
	Class   string `json:"class"`
	Type    string `json:"type"`
	Version string `json:"version"`
}

func listPlugins(request *http.Request) (reply, error) {
	var plugins []pluginBody
	for _, class := range connector.Classes() {
		plugins = append(plugins, pluginBody{class.Name, string(class.Type), envelope.Version})
	}
	if !strings.EqualFold(request.URL.Query().Get("connectorsOnly"), "false") {
		return ok(plugins), nil
	}
	for _, class := range connector.RecordConverters() {
		plugins = append(plugins, pluginBody{class, "converter", connectVersion})
	}
	for _, class := range connector.HeaderConverters() {
		plugins = append(plugins, pluginBody{class, "header_converter", connectVersion})
	}
	for _, class := range connector.TransformClasses() {
		plugins = append(plugins, pluginBody{class, "transformation", connectVersion})
	}
	for _, class := range connector.PredicateClasses() {
		plugins = append(plugins, pluginBody{class, "predicate", connectVersion})
	}
	return ok(plugins), nil
}

func describePlugin(request *http.Request) (reply, error) {
	class, err := requestedClass(request)
	if err != nil {
		return reply{}, err
	}
	return ok(class.Properties().Definitions()), nil
}

func (b *backend) validate(request *http.Request) (reply, error) {
	class, err := requestedClass(request)
	if err != nil {
		return reply{}, err
	}
	document, err := readConfig(request)
	if err != nil {
		return reply{}, err
	}
	values := document.Values
	if included, found := values[classProperty]; !found {
		values[classProperty] = class.Name
	} else if classOf(values).Name != class.Name {
		return reply{}, failf(http.StatusBadRequest, "Included connector type %s does not match request type %s",
			included, request.PathValue("plugin"))
	}
	report, err := b.worker.Validate(request.Context(), values)
	if err != nil {
		return reply{}, err
	}
	return ok(class.Properties().Validation(class.Name, values, report)), nil
}

func requestedClass(request *http.Request) (connector.Class, error) {
	name := request.PathValue("plugin")
	class, found := connector.Lookup(name)
	if !found {
		return class, failf(http.StatusNotFound, "Unknown plugin %s.", name)
	}
	return class, nil
}

// classOf also describes the class of a connector that another release stored, and that this one does not have.
func classOf(values config.Values) connector.Class {
	if class, found := connector.Lookup(values[classProperty]); found {
		return class
	}
	return connector.Class{Type: "unknown"}
}
