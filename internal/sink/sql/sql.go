// Package sql is the sink for PostgreSQL, MySQL, MariaDB and SQLite.
package sql

import (
	"context"
	"log/slog"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
)

// Settings says where the sink writes, and how. Properties or Mirror fills what a user chooses, and whoever
// assembles the pipeline fills the exported fields.
type Settings struct {
	// Name is the pipeline's. The checkpoint is stored under it, and writers of one name fence each other.
	Name string
	// Planner gives the records that each change becomes.
	Planner plan.Planner
	// Direct says that changes come straight from a database, in its order and in whole transactions.
	Direct bool
	// DeadLetters, if set, takes the records that cannot be stored.
	DeadLetters sink.DeadLetters
	// Log may be nil, for the default.
	Log *slog.Logger

	rows row.Settings
}

// Properties declares the JDBC sink's own properties. Those of every sink connector, such as topics, the converters
// and errors.*, are not among them.
func (s *Settings) Properties() config.Declarations { return nil }

// IsURL reports whether text starts as the URL of a database that Mirror takes.
func IsURL(text string) bool { return false }

// Mirror returns the settings of a mirror at a postgres://, mysql://, mariadb:// or sqlite: URL.
func Mirror(url string) (Settings, error) { return Settings{}, nil }

// Destination names the database, with no user, password or parameter, as in postgres://host:5432/replica.
func (s *Settings) Destination() string { return "" }

// Sink writes to one database. Once fenced it stays so: make a new one for each start of a pipeline.
type Sink struct{ settings Settings }

// New returns a sink, without connecting.
func New(settings Settings) *Sink { return &Sink{settings} }

// Check implements sink.Sink.
func (s *Sink) Check(ctx context.Context) (fault.Problems, error) { panic("unwritten") }

// Open implements sink.Sink.
func (s *Sink) Open(ctx context.Context) (sink.Writer, change.Checkpoint, error) { panic("unwritten") }

// Checkpoint returns what the pipeline last committed, or nil. It changes nothing and fences nobody.
func (s *Sink) Checkpoint(ctx context.Context) (change.Checkpoint, error) { panic("unwritten") }

// SetCheckpoint fences the pipeline's writer and stores a checkpoint. Nil removes the stored one.
func (s *Sink) SetCheckpoint(ctx context.Context, checkpoint change.Checkpoint) error {
	panic("unwritten")
}
