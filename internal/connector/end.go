package connector

import (
	"context"
	"encoding/json"
	"regexp"

	"github.com/rowtide/rowtide/internal/backfill"
	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/notify"
	"github.com/rowtide/rowtide/internal/pipeline"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/signal"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/kafka"
	"github.com/rowtide/rowtide/internal/source"
)

// end is one side of a pipeline: settings for its properties to fill, and then what those make. No method of an end
// connects to anything.
type end interface {
	properties() config.Declarations
	place() place
}

// place says where an end is.
type place struct {
	// url holds no login and no option, and is spelled alike for all configs that mean the same place.
	url string
	// property is the one to look at if the place cannot be reached.
	property string
	// product is set unless the URL's scheme names it.
	product string
}

func placeAt(url, property string) place { return place{url: loopbackAlike(url), property: property} }

var loopbackAddress = regexp.MustCompile(`(^|//|,)(?:127\.0\.0\.1|\[::1\]):`)

// loopbackAlike spells all the names of this machine's loopback in one way.
func loopbackAlike(address string) string {
	return loopbackAddress.ReplaceAllString(address, "${1}localhost:")
}

type sourceEnd interface {
	end
	open(run) feed
	// offsets presents the checkpoint in a sink as Connect's REST API does for this kind of source.
	offsets(r run, stored sink.Checkpoints) Offsets
}

// capture is the end of a source class.
type capture interface {
	sourceEnd
	inKafka() naming

	// claim is Claim. Neither it nor those that follow need the properties to have been applied.
	claim(config.Values) string
	// ownNames returns the properties that give an identifier to whatever the source creates on its server.
	ownNames(identifier string) config.Values
	// prefixTopics edits a config so that its topics' names start with a prefix.
	prefixTopics(values config.Values, prefix string)
}

// naming says what a source's records and position go by in Kafka.
type naming struct {
	// topicPrefix starts the name of every topic, unless it is empty.
	topicPrefix string
	partition   json.RawMessage
	// adopt, if set, makes a checkpoint of the offsets that the original connector keeps under other partitions.
	adopt func([]kafka.Entry) (change.Checkpoint, error)
}

type sinkEnd interface {
	end
	traits() sink.Traits
	open(run, feed) sink.Store
}

// scope is what an end's properties are read in.
type scope struct {
	worker *Defaults
	values config.Values
}

// run is what both ends are told about one run of a pipeline.
type run struct {
	Observer
	name          string
	untilCaughtUp bool
	sink          sink.Traits
	// wholeCopies is snapshot.Settings.Whole.
	wholeCopies func() bool
	// rerouted says that transforms may send records to any topic.
	rerouted bool
}

// tenure is nil outside a cluster.
func (r run) tenure() *source.Tenure {
	if r.Owns == nil || r.Cluster == "" {
		return nil
	}
	return &source.Tenure{
		Connector: r.Cluster + "\x00" + r.name,
		Confirm:   func(ctx context.Context) error { return pipeline.Confirm(ctx, r.Owns) },
	}
}

func (r run) backfill() *backfill.Settings {
	return &backfill.Settings{Log: r.Log, Replica: r.sink.HoldsTables}
}

// feed is a source, and what a sink needs in order to take its changes.
type feed struct {
	origin
	planner plan.Planner
	// transactional says that changes come in the order of a database's commits, with their boundaries marked.
	transactional bool
	// bytesAreJSON says that a value of bytes is a JSON text.
	bytesAreJSON bool
	deadLetters  sink.DeadLetters
	share        sink.Share
	// database and backfill are set if the origin is a database.
	database databaseOrigin
	backfill *backfill.Settings
	// signals and notifier are set if the origin has them.
	signals  *signal.Reader
	notifier *notify.Notifier
	// disconnect follows the last use of the source.
	disconnect func()
}

// origin is a source with all that a Task asks of it.
type origin interface {
	source.Source
	Progress() source.Progress
	// Tables returns those that are captured, as far as that can be known before reading.
	Tables(context.Context) ([]*change.Table, error)
	// Close follows a deliberate stop.
	Close(context.Context) error
	// Remove drops whatever the source keeps on its server for the pipeline.
	Remove(context.Context) error
}

// databaseOrigin is an origin whose tables can be read again.
type databaseOrigin interface {
	origin
	backfill.Database
	source.Lister
}
