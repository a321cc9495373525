// Package server makes a running worker out of a worker's file: it opens the REST API, waits for Kafka if it has any, joins
// its cluster and runs its shares of the connectors.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/connector"
)

// Options describe a worker.
type Options struct {
	// Worker is the content of the worker's file.
	Worker config.Values
	// Connectors are stored at start, over any that have their names.
	Connectors []config.Document
	// StateFolder keeps the connectors of a worker that has no Kafka.
	StateFolder string
	Loggers     *logging.Loggers
	// Version and Commit identify this build.
	Version, Commit string
}

// Server is a worker whose API's ports are open.
type Server struct {
	settings
	defaults    *connector.Defaults
	secrets     config.Secrets
	declared    []cluster.Connector
	stateFolder string

	log     *slog.Logger
	sockets []socket
	api     *rest.API
}

// Listen checks the configs, without connecting to anything, and opens the API's ports. Run must follow.
func Listen(ctx context.Context, options Options) (*Server, error) {
	s := &Server{stateFolder: options.StateFolder, log: options.Loggers.Named(connect.LoggerName)}
	if err := s.configure(options.Worker); err != nil {
		return nil, err
	}
	for _, document := range options.Connectors {
		if err := s.declare(document); err != nil {
			return nil, fmt.Errorf("connector %q is invalid:\n%w", document.Values[connect.NameProperty], err)
		}
	}
	var err error
	if s.sockets, err = s.listen(ctx); err != nil {
		return nil, err
	}
	s.api = rest.New(rest.Settings{
		Version: options.Version, Commit: options.Commit, Defaults: s.defaults,
		Logins: s.logins, PeerTLS: s.peerTLS, Conversions: s.defaults.Conversions, Endings: s.defaults.Endings,
		Exposed: s.exposed, EchoSecrets: s.echoSecrets, WithoutAdmin: s.withoutAdmin, Loggers: options.Loggers,
	})
	return s, nil
}

func (s *Server) configure(values config.Values) error {
	var report config.Report
	s.defaults, report = connector.NewDefaults(values, s.properties()...)
	if s.defaults.HasKafka() && len(report.Problems) == 0 {
		report.Add(s.defaults.Client.Validate()...)
	}
	s.settleAPI(s.defaults.Client, &report)
	s.secrets, s.log = report.Secrets, report.Secrets.RedactLog(s.log)
	for _, warning := range report.Warnings {
		s.log.Warn(warning)
	}
	if err := report.Problems.Err(); err != nil {
		return fmt.Errorf("the worker's config is invalid:\n%w", err)
	}
	return nil
}

func (s *Server) declare(document config.Document) error {
	parsed, report := s.defaults.Parse(document.Values)
	for _, warning := range report.Warnings {
		s.log.Warn(warning, "connector", document.Values[connect.NameProperty])
	}
	target, err := cluster.ParseTarget(document.InitialState)
	if err := errors.Join(report.Problems.Err(), err); err != nil {
		return err
	}
	for _, other := range s.declared {
		if other.Name == parsed.Name {
			return errors.New("two files give that name")
		}
	}
	s.declared = append(s.declared, cluster.Connector{Name: parsed.Name, Config: document.Values, Target: target})
	return nil
}

// URL returns the root of the API at its first listener.
func (s *Server) URL() string { return s.sockets[0].endpoint.url() }

// advertisedURL returns the root of the API as other workers reach it.
func (s *Server) advertisedURL() string { return s.advertise(s.sockets).url() }

// Run serves until ctx ends, then stops every connector. An error says why the worker could not start or carry on.
func (s *Server) Run(ctx context.Context) error {
	web := newWebServer(s.api, s.log)
	group, ctx := errgroup.WithContext(ctx)
	for _, socket := range s.sockets {
		group.Go(func() error {
			if err := web.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
				return fmt.Errorf("serve the REST API: %w", err)
			}
			return nil
		})
	}
	group.Go(func() error {
		defer shutDown(ctx, web)
		return s.work(ctx)
	})
	return s.secrets.RedactError(group.Wait())
}

func (s *Server) work(ctx context.Context) error {
	joined, err := s.join(ctx)
	if joined == nil {
		return err
	}
	defer joined.Leave()
	worker := connect.Start(s.runtime(), joined.Cluster, joined.identity, s.api.Loggers)
	defer worker.Close()
	s.api.Ready(worker, joined.kafkaID)
	s.log.Info("serving", "url", s.URL(), "connectors", len(worker.Names()), "version", s.api.Version)

	var hints sync.WaitGroup
	defer hints.Wait()
	hints.Go(func() { s.mentionJavaConnectors(ctx, worker.Names()) })

	err = joined.Watch(ctx)
	s.log.Info("shutting down")
	return err
}

func (s *Server) runtime() connect.ClassRuntime { return connect.ClassRuntime{Defaults: s.defaults} }
