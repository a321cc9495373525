package main

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/rowtide/rowtide/test/servers"
)

// A registry stands in for a schema registry. Confluent's converter is not on Maven Central, so Debezium runs Apicurio's,
// which writes the same wire format but has an API of its own.
type registry struct {
	*srfake.Registry
	artifacts atomic.Int32
}

func startRegistry() (*registry, error) {
	r := &registry{Registry: srfake.New()}
	apicurio := http.NewServeMux()
	apicurio.HandleFunc("POST /apis/registry/v2/groups/{group}/artifacts", r.register)
	apicurio.HandleFunc("GET /apis/registry/v2/ids/{kind}/{id}", r.describe)
	apicurio.HandleFunc("GET /apis/registry/v2/ids/{kind}/{id}/", r.describe)
	r.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasPrefix(request.URL.Path, "/apis/") {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		apicurio.ServeHTTP(w, request)
		return true
	})
	return r, nil
}

// register gives out an id and keeps nothing, since only the keys of Debezium's records are read back.
func (r *registry) register(w http.ResponseWriter, request *http.Request) {
	fmt.Fprintf(w, `{"id":%q,"globalId":%d,"contentId":%[2]d,"version":"1","type":"AVRO"}`,
		request.Header.Get("X-Registry-ArtifactId"), r.artifacts.Add(1))
}

// describe gives Debezium's sink a schema that Rowtide has registered.
func (r *registry) describe(w http.ResponseWriter, request *http.Request) {
	id, _ := strconv.Atoi(request.PathValue("id")) // No schema has the id 0.
	client, err := sr.NewClient(sr.URLs(r.URL()))
	var schema sr.Schema
	if err == nil {
		schema, err = client.SchemaByID(request.Context(), id)
	}
	switch {
	case err != nil:
		http.NotFound(w, request)
	case strings.HasSuffix(request.URL.Path, "/references"):
		fmt.Fprint(w, "[]")
	default:
		fmt.Fprint(w, schema.Schema)
	}
}

// converter returns a contestant's Avro converter, by what follows key.converter or value.converter.
func (r *registry) converter(c contestant) servers.Properties {
	if !c.runsOnConnect() {
		return servers.Properties{"": "io.confluent.connect.avro.AvroConverter", ".schema.registry.url": r.URL()}
	}
	return servers.Properties{
		"":                                      "io.apicurio.registry.utils.converter.AvroConverter",
		".apicurio.registry.url":                r.URL() + "/apis/registry/v2",
		".apicurio.registry.auto-register":      "true",
		".apicurio.registry.as-confluent":       "true",
		".apicurio.registry.use-id":             "contentId",
		".apicurio.registry.headers.enabled":    "false",
		".apicurio.registry.dereference-schema": "true",
	}
}

func (r *registry) Close() error {
	r.Registry.Close()
	return nil
}
