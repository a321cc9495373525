package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// A Worker is one side of a migration.
type Worker struct {
	*client.Client
	// Rowtide is set unless it is Kafka Connect.
	Rowtide bool
	// Label names it in messages.
	Label string

	version, kafkaCluster string
	pace                  pace
	// guard is asked before each change.
	guard func(context.Context) error
}

// pace is how long a worker is waited for.
type pace struct {
	// poll is the time between two looks, and patience the longest wait for anything.
	poll, patience time.Duration
	// Both products report RUNNING before they have connected. So a connector counts as started once it has run for proof
	// after storing a position, or for idleProof if it stores none.
	proof, idleProof time.Duration
}

// Identify finds out what a worker is.
func Identify(ctx context.Context, api *client.Client) (*Worker, error) {
	w := &Worker{Client: api, pace: pace{
		poll: 100 * time.Millisecond, patience: 2 * time.Minute, proof: 2 * time.Second, idleProof: 10 * time.Second,
	}}
	root, err := get[struct {
		Version string `json:"version"`
		Kafka   string `json:"kafka_cluster_id"`
		Rowtide string `json:"rowtide_version"`
	}](ctx, w, "/")
	if err != nil {
		return nil, err
	}
	if root.Version == "" {
		return nil, fault.Operator.Errorf("%s is neither Kafka Connect nor Rowtide; give the root of a worker's REST API", api)
	}
	w.Rowtide, w.version, w.kafkaCluster = root.Rowtide != "", root.Version, root.Kafka
	if w.Label = "Kafka Connect at " + api.String(); w.Rowtide {
		w.Label = "Rowtide at " + api.String()
	}
	return w, nil
}

// require fails for a Kafka Connect before release 3.minor. Confluent numbers its releases four higher.
func (w *Worker) require(minor int, ability string) error {
	var release [2]int
	if _, err := fmt.Sscanf(w.version, "%d.%d", &release[0], &release[1]); err != nil {
		return fault.Operator.Errorf("%s gives its version as %q, so it is not known whether it can %s", w.Label, w.version, ability)
	}
	if strings.HasSuffix(w.version, "-ccs") || strings.HasSuffix(w.version, "-ce") {
		release[0] -= 4
	}
	if slices.Compare(release[:], []int{3, minor}) < 0 {
		return fault.Operator.Errorf("%s is release %s, which cannot %s; upgrade it to Kafka 3.%d, or switch by hand as "+
			"docs/migrating.md describes", w.Label, w.version, ability, minor)
	}
	return nil
}

// await repeats a look until it reports that it is done, or fails.
func (w *Worker) await(ctx context.Context, awaited string, look func() (done bool, err error)) error {
	for deadline := time.Now().Add(w.pace.patience); ; {
		if done, err := look(); done || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fault.Transient.Errorf("%s: waited %s for %s", w.Label, w.pace.patience, awaited)
		}
		if err := source.Sleep(ctx, w.pace.poll); err != nil {
			return err
		}
	}
}

// call waits out a rebalance.
func call[Reply any](ctx context.Context, w *Worker, method, path string, body []byte) (reply Reply, err error) {
	err = w.await(ctx, "its workers to share out their connectors", func() (bool, error) {
		if method != http.MethodGet && w.guard != nil {
			if err := w.guard(ctx); err != nil {
				return false, err
			}
		}
		var err error
		reply, err = client.Call[Reply](ctx, w.Client, method, path, body)
		refusal, refused := errors.AsType[*client.RefusalError](err)
		switch {
		case !refused:
			return true, err
		case refusal.Code == http.StatusServiceUnavailable, refusal.Code == http.StatusConflict && !w.Rowtide && method != http.MethodPost,
			strings.Contains(refusal.Message, "rebalance"), strings.Contains(refusal.Message, "stale configuration"):
			return false, nil
		default:
			return true, fmt.Errorf("%s: %w", w.Label, err)
		}
	})
	return reply, err
}

func get[Reply any](ctx context.Context, w *Worker, path string) (Reply, error) {
	return call[Reply](ctx, w, http.MethodGet, path, nil)
}

func (w *Worker) send(ctx context.Context, method, path string, body []byte) error {
	_, err := call[json.RawMessage](ctx, w, method, path, body)
	return err
}

func encode[Body any](body Body) []byte {
	encoded, _ := json.Marshal(body) // No body holds anything that could fail.
	return encoded
}

// guarded returns a copy that asks before each change.
func (w *Worker) guarded(guard func(context.Context) error) *Worker {
	copied := *w
	copied.guard = guard
	return &copied
}
