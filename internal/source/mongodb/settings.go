package mongodb

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/internal/mongoevent"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
)

// Settings describes a source. Properties fills all but the parts of Delivery that depend on the sink.
type Settings struct {
	source.Delivery
	// KeysUnseen says that the sink shows only values, so that a delete's has to name its document.
	KeysUnseen bool

	connection connection
	selection  selection
	filter     filter
	documents  mongoevent.Settings

	snapshot snapshot.Settings
	// snapshotFilters holds the queries that narrow the copies of some collections, by their namespaces.
	snapshotFilters map[string]bson.Raw

	images images
	// startTime is where a connector that has no position starts to stream, or zero for the present.
	startTime clusterTime
	// stages are the user's own, and order says where they go.
	stages []bson.Raw
	order  stageOrder
	// skipsOver is the size in bytes of the largest document whose events are wanted, or zero for any.
	skipsOver int
}

// images says which whole documents come with an update or a delete.
type images struct {
	before, after bool
	// recorded takes the new document from what the server recorded with the update, rather than from the collection.
	recorded bool
}

func (i images) needRecording() bool { return i.before || i.after && i.recorded }

type stageOrder string

const (
	internalFirst stageOrder = "internal_first"
	userFirst     stageOrder = "user_first"
	userOnly      stageOrder = "user_only"
)

// CopyWholeIf takes what becomes snapshot.Settings.Whole.
func (s *Settings) CopyWholeIf(whole func() bool) { s.snapshot.Whole = whole }

// Address says which servers are read, and the database or collection that the scope is. It holds no login or option.
func (s *Settings) Address() string {
	scope := s.selection.Scope.Database
	if s.selection.Scope.Collection != "" {
		scope = s.selection.Scope.String()
	}
	return s.connection.servers + "/" + scope
}

// OnlyCopies reports whether the connector ends after its snapshot.
func (s *Settings) OnlyCopies() bool { return s.snapshot.Mode == snapshot.InitialOnly }
