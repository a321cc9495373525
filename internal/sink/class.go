package sink

import (
	"log/slog"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

// Class is all that the rest of Rowtide knows of a kind of sink. Package connector lists the classes, and the commands, the
// API, the console and the reference page go by that list.
type Class struct {
	// Name is the value of connector.class.
	Name string
	// New returns a config for its properties to fill.
	New func() Config
	// Product names the server in a pipeline's summary, unless the scheme of Config.Destination does.
	Product string
	Form    Form
	// Mirror is zero if no URL stands for a config of the class.
	Mirror Mirror
}

// Form introduces a class in the console.
type Form struct {
	ID, Label, Summary string
	// Preset holds the properties that suit a newcomer better than their defaults.
	Preset config.Values
}

// Mirror describes the URLs that stand for a copy of the source's tables.
type Mirror struct {
	Schemes []string
	// Examples and Help make a line in the commands' help.
	Examples, Help string
	// Parse is told whether transforms may turn events into plain rows.
	Parse func(url string, transformed bool) (Config, error)
}

// Config is the settings of one sink. No method connects to anything.
type Config interface {
	Properties() config.Declarations
	// Destination is a URL with no login and no option, spelled alike for all configs that mean the same place.
	Destination() string
	Traits() Traits
	Build(Run) Store
}

// Traits is what a source and its pipeline should know about their sink.
type Traits struct {
	// HoldsTables says that the sink keeps rows, rather than events.
	HoldsTables bool
	// Mirrors says that it also drops the rows that a new copy lacks.
	Mirrors bool
	// Renames says that such a mirror names its tables by a format, rather than after their sources.
	Renames        bool
	SkipsTruncates bool
	Cascading      change.Cascading
	// Prints says that it shows only the values of records, as lines of JSON.
	Prints bool
	// Divisible says that writers of different topics can work side by side.
	Divisible bool
	// Pace and Timeout are those of pipeline.Pipeline.
	Pace, Timeout time.Duration
}

// Run is what a sink is told about one run of its pipeline.
type Run struct {
	// Name is the pipeline's. The checkpoint is stored under it, and writers of one name fence each other.
	Name string
	// Share is the part of the pipeline that the sink writes.
	Share Share
	// Planner gives the records that each change becomes.
	Planner plan.Planner
	// Direct says that changes come straight from a database, in its order and in whole transactions.
	Direct bool
	// DeadLetters, if set, takes the records that cannot be stored.
	DeadLetters DeadLetters
	// Log may be nil, for the default.
	Log *slog.Logger
}
