package servers

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/google/uuid"
)

// JSONConverter is the class of Kafka Connect's JSON converter.
const JSONConverter = "org.apache.kafka.connect.json.JsonConverter"

// WorkerOptions describe a Kafka Connect worker.
type WorkerOptions struct {
	// Properties are added to a distributed worker's file, which uses the JSON
	// converter with its defaults.
	Properties Properties
	// Group is the group.id, from which the storage topics take their names.
	// It defaults to a new one.
	Group string
	// Command starts the worker, given the path of its file as a last argument.
	// It defaults to `rowtide serve`.
	Command []string
	// Authority, if set, makes the API one of TLS, in which workers and callers have certificates from it.
	Authority *Authority
	// Password, if set, is that of the API's admin, as whom the worker is then called.
	Password string
}

// A Worker is a process that serves the Kafka Connect REST API.
type Worker struct {
	process
	// Group is the worker's group.id.
	Group string
	// Properties are written to the worker's file at each start.
	Properties Properties

	program  []string
	scheme   string
	client   *http.Client
	password string
}

// StartWorker starts a worker on a broker's plaintext listener, or with no Kafka if that is nil.
func StartWorker(ctx context.Context, kafka *Kafka, options WorkerOptions) (*Worker, error) {
	if options.Command == nil {
		binary, err := Binary(ctx)
		if err != nil {
			return nil, err
		}
		options.Command = []string{binary, "serve"}
		if kafka == nil { // The path starts at the worker's own folder.
			options.Command = append(options.Command, "--state-dir", "state")
		}
	}
	if options.Group == "" {
		options.Group = "connect-" + strings.Split(uuid.NewString(), "-")[0]
	}
	scratch, err := newScratch(ctx)
	if err != nil {
		return nil, err
	}
	w := &Worker{
		process: process{name: "the worker", scratch: scratch, stopSignal: syscall.SIGTERM, crashSignal: syscall.SIGKILL},
		Group:   options.Group,
		program: options.Command,
		scheme:  "http",
		client:  newRESTClient(nil),
	}
	access, err := w.secure(options)
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	defaults := Properties{
		"group.id":                  w.Group,
		"listeners":                 w.URL(),
		"key.converter":             JSONConverter,
		"value.converter":           JSONConverter,
		"offset.storage.partitions": "1",
		"status.storage.partitions": "1",
	}
	if kafka != nil {
		defaults["bootstrap.servers"] = kafka.Address()
	}
	for _, kind := range []string{"config", "offset", "status"} {
		defaults[kind+".storage.topic"] = w.Group + "-" + kind
		defaults[kind+".storage.replication.factor"] = "1"
	}
	w.Properties = defaults.With(access).With(options.Properties)
	if err := w.Start(ctx); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Start runs a stopped or killed worker again, and waits until it is healthy.
func (w *Worker) Start(ctx context.Context) error {
	file := w.scratch.path("worker.properties")
	if err := w.Properties.write(file); err != nil {
		return err
	}
	healthy := func(ctx context.Context) error {
		_, err := w.Expect(ctx, http.MethodGet, "/health", nil)
		return err
	}
	return w.spawn(ctx, healthy, w.program[0], slices.Concat(w.program[1:], []string{file})...)
}

// URL returns the root of the worker's REST API.
func (w *Worker) URL() string { return w.scheme + "://" + w.Address() }
