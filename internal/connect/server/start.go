package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/fault"
)

const (
	attemptTimeout    = 30 * time.Second
	firstRetryDelay   = 100 * time.Millisecond
	longestRetryDelay = 2 * time.Second
)

// storage is the store, and what it held once this worker had taken it over.
type storage struct {
	cluster.State
	store     *cluster.Store
	clusterID string
}

// awaitStorage returns nothing if ctx ends first.
func (s *Server) awaitStorage(ctx context.Context) (*storage, error) {
	if s.defaults.HasKafka() {
		return s.awaitKafka(ctx)
	}
	return s.openLocalStorage(ctx)
}

func (s *Server) openLocalStorage(ctx context.Context) (*storage, error) {
	if s.stateFolder == "" {
		return nil, errors.New("there is neither bootstrap.servers nor a home folder to keep the connectors in; give --state-dir")
	}
	s.log.Info("running direct pipelines only, because there is no bootstrap.servers", "state_dir", s.stateFolder)
	store, stored, err := cluster.OpenLocal(s.stateFolder)
	if err != nil {
		return nil, err
	}
	if stored.Connectors, err = connect.Declare(ctx, store, stored.Connectors, s.declared); err != nil {
		store.Close()
		return nil, err
	}
	return &storage{State: stored, store: store}, nil
}

// awaitKafka opens the storage, retrying through outages. It returns nothing if ctx ends first.
func (s *Server) awaitKafka(ctx context.Context) (*storage, error) {
	var reported string
	for delay := firstRetryDelay; ; delay = min(2*delay, longestRetryDelay) {
		attemptCtx, cancel := context.WithTimeout(ctx, attemptTimeout)
		opened, err := s.openStorage(attemptCtx)
		interrupted := attemptCtx.Err() != nil
		cancel()
		// Fenced means that the worker that is being replaced got a last word in.
		class := fault.ClassOf(err)
		if err == nil || !interrupted && class != fault.Transient && class != fault.Fenced {
			return opened, err
		}
		if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			s.log.Warn("waiting for Kafka", "cause", err)
			s.api.Delayed(s.secrets.RedactError(err))
		}
		select {
		case <-ctx.Done():
			return nil, nil
		case <-time.After(delay):
		}
	}
}

func (s *Server) openStorage(ctx context.Context) (_ *storage, err error) {
	var opened storage
	if opened.clusterID, err = s.surveyCluster(ctx); err != nil {
		return nil, err
	}
	opened.store, opened.State, err = cluster.Open(ctx, cluster.Settings{
		Client: s.defaults.Client, Topic: s.storeTopic(s.defaults.Group), Worker: s.api.WorkerID,
	})
	if err != nil {
		return nil, err
	}
	if opened.Connectors, err = connect.Declare(ctx, opened.store, opened.Connectors, s.declared); err == nil {
		err = s.adoptOffsetsFile(ctx, &opened)
	}
	if err != nil {
		opened.store.Close()
		return nil, err
	}
	return &opened, nil
}

// surveyCluster returns the cluster's id, unless Java workers are using the group.
func (s *Server) surveyCluster(ctx context.Context) (string, error) {
	client, err := s.defaults.Client.Connect()
	if err != nil {
		return "", err
	}
	defer client.Close()
	// Unlike a request, a ping is not retried, so an outage shows at once.
	if err := client.Ping(ctx); err != nil {
		return "", fmt.Errorf("reach Kafka at %s: %w", s.defaults.Client["bootstrap.servers"], broker.Classify(err))
	}
	admin := kadm.NewClient(client)
	metadata, err := admin.BrokerMetadata(ctx)
	if err != nil {
		return "", fmt.Errorf("describe the Kafka cluster: %w", broker.Classify(err))
	}
	return metadata.Cluster, cluster.RefuseJavaWorkers(ctx, admin, s.defaults.Group)
}

// mentionJavaConnectors tells somebody who has just replaced Kafka Connect why their connectors do not run.
func (s *Server) mentionJavaConnectors(ctx context.Context, own []string) {
	if s.javaConfigs == "" || !s.defaults.HasKafka() {
		return
	}
	names, err := cluster.JavaConnectors(ctx, s.defaults.Client, s.javaConfigs)
	if err != nil && ctx.Err() == nil {
		s.log.Warn("could not look for Kafka Connect's connectors", "topic", s.javaConfigs, "cause", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(own, name) })
	if len(names) > 0 {
		s.log.Warn("Kafka Connect had connectors that this worker does not run; POST each one's config to "+s.URL()+
			"/connectors under the same name, and it carries on from its stored position",
			"connectors", strings.Join(names, ", "), "topic", s.javaConfigs)
	}
}
