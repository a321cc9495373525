package rest

import (
	"time"

	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/meter"
)

// Overview is the reply to GET /pipelines.
type Overview struct {
	// Now is the worker's time, by which to tell how long ago the others were.
	Now      time.Time `json:"now"`
	HasKafka bool      `json:"has_kafka"`
	// Role is the caller's.
	Role Role `json:"role"`
	// Pipelines is sorted by name.
	Pipelines []Pipeline `json:"pipelines"`
}

// PipelineDetail is the reply to GET /pipelines/NAME. Its history has ten minutes, where the overview's has two.
type PipelineDetail struct {
	Pipeline
	Now time.Time `json:"now"`
	// Tables is sorted by name. A pipeline that reads Kafka counts by topic.
	Tables []TableCounts `json:"tables"`
}

// Pipeline is how a connector is doing, over all of its shares. Counts are of what the sink has committed since the
// connector came to its worker.
type Pipeline struct {
	Name  string `json:"name"`
	Class string `json:"class"`
	// Kind is source, sink or direct.
	Kind   string `json:"kind"`
	Source End    `json:"source"`
	Sink   End    `json:"sink"`
	// State is the worst of its tasks' in Connect's API.
	State   connect.State `json:"state"`
	Health  meter.Health  `json:"health"`
	Workers []string      `json:"workers"`
	// Problem is there exactly if the health is unwell.
	Problem  *Problem `json:"problem"`
	Warnings []string `json:"warnings"`

	Events  int64 `json:"events"`
	Bytes   int64 `json:"bytes"`
	Commits int64 `json:"commits"`
	Retries int64 `json:"retries"`
	// Rate is in events a second, over the last few seconds.
	Rate float64 `json:"rate"`
	// LagMillis runs from the source's commit to the sink's. It is null if no change waits or was committed lately.
	LagMillis *int64 `json:"lag_ms"`
	// LastCommit is that of the last event, or null.
	LastCommit *time.Time  `json:"last_commit"`
	Copy       *CopyStatus `json:"copy"`
	History    History     `json:"history"`
	// Retention is null if the source keeps no log for the pipeline, or that has yet to be sampled.
	Retention *Slot `json:"retention"`
}

// End is a source or a sink. Both fields are empty if the config does not load.
type End struct {
	// Kind is postgres, mysql, mongodb, couchbase, kafka, sqlite or clickhouse.
	Kind string `json:"kind"`
	// Address is a URL with no login.
	Address string `json:"address"`
}

// Problem is why a pipeline is unwell.
type Problem struct {
	// Class is operator, transient, bad_record, history_lost or fenced.
	Class string `json:"class"`
	// Message names the cause and the remedy.
	Message string `json:"message"`
	// Since is null if that is not known.
	Since *time.Time `json:"since"`
}

// History holds lists of one fixed length, oldest first, whose last entries are for the last step that has ended.
type History struct {
	StepMillis int64     `json:"step_ms"`
	Rate       []float64 `json:"rate"`
	// LagMillis holds each step's greatest, or null if it had none.
	LagMillis []*int64 `json:"lag_ms"`
}

// TableCounts is how many changes of each kind a table has had. Read counts the rows of snapshots and backfills.
type TableCounts struct {
	Name     string `json:"name"`
	Read     int64  `json:"read"`
	Create   int64  `json:"create"`
	Update   int64  `json:"update"`
	Delete   int64  `json:"delete"`
	Truncate int64  `json:"truncate"`
}

// Verdict is the reply to GET /health/pipelines.
type Verdict struct {
	// Status is healthy or unhealthy.
	Status string           `json:"status"`
	Unwell []UnwellPipeline `json:"unwell"`
}

// UnwellPipeline is one whose changes are held up.
type UnwellPipeline struct {
	Name    string       `json:"name"`
	Health  meter.Health `json:"health"`
	Problem *Problem     `json:"problem"`
}
