package mongodb

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/snapshot"
)

// The properties that say what is watched.
const (
	ScopeProperty  = "capture.scope"
	TargetProperty = "capture.target"
)

const (
	modeProperty       = "capture.mode"
	updateTypeProperty = "capture.mode.full.update.type"
	pipelineProperty   = "cursor.pipeline"
	oversizeProperty   = "cursor.oversize.handling.mode"
	thresholdProperty  = "cursor.oversize.skip.threshold"
	filtersProperty    = "snapshot.collection.filter.overrides"
)

// Properties declares the properties that fill the settings.
func (s *Settings) Properties() config.Declarations {
	return config.Declarations{
		s.connection.properties(), s.selectionProperties(), s.documents.Properties(), s.snapshotProperties(),
		s.filterProperties(), s.streamProperties(),
	}
}

func (s *Settings) selectionProperties() config.Group {
	var scope, target string
	lists := &s.selection
	return config.Group{Title: "Collections", Properties: []config.Property{{
		Name: ScopeProperty, Default: "deployment", Importance: config.Medium,
		Value: config.OneOf("deployment", "database", "collection").Into(&scope),
		Help:  "What the change stream watches. The account must be allowed to read all of that.",
	}, {
		Name: TargetProperty, Importance: config.Medium, Value: config.Text.Into(&target),
		Help: "The `database` or the `database.collection` that is the scope.",
	}, {
		Name: "database.include.list", OldNames: []string{"database.whitelist"}, Importance: config.High,
		Value: config.Text.Into(&lists.Databases), Help: "Captures only these databases.",
	}, {
		Name: "database.exclude.list", OldNames: []string{"database.blacklist"}, Excludes: "database.include.list",
		Value: config.Text.Into(&lists.ExcludedDatabases), Help: "Captures every database but these.",
	}, {
		Name: "collection.include.list", OldNames: []string{"collection.whitelist"}, Importance: config.High,
		Value: config.Text.Into(&lists.Collections), Help: "Captures only these collections, matched as `database.collection`.",
	}, {
		Name: "collection.exclude.list", OldNames: []string{"collection.blacklist"}, Excludes: "collection.include.list",
		Value: config.Text.Into(&lists.ExcludedCollections), Help: "Captures every collection but these, matched as `database.collection`.",
	}, {
		Name: "filters.match.mode", Default: "regex",
		Value: config.Named(config.As("regex", false), config.As("literal", true)).Into(&lists.Literal),
		Help:  "Whether those four lists hold regular expressions or exact names.",
	}}, Finish: func(report *config.Report) {
		lists.Scope = parseScope(scope, target, report)
		compiled, property, err := lists.compile()
		if err != nil {
			report.Reject(property, "%s must be regular expressions, separated by commas: %v", property, err)
		}
		s.filter = compiled
	}}
}

func parseScope(scope, target string, report *config.Report) namespace {
	database, collection, _ := strings.Cut(target, ".")
	switch {
	case scope == "deployment":
		return namespace{}
	case scope == "database" && (target == "" || database != target):
		report.Reject(TargetProperty, "%s must name one database, since %s is database", TargetProperty, ScopeProperty)
	case scope == "collection" && (database == "" || collection == ""):
		report.Reject(TargetProperty, "%s must be a database.collection, since %s is collection", TargetProperty, ScopeProperty)
	case slices.Contains(ownDatabases, database):
		report.Reject(TargetProperty, "%s cannot be in the database %s, which has no change stream; name one of your own", TargetProperty, database)
	}
	return namespace{database, collection}
}

func (s *Settings) snapshotProperties() config.Group {
	return s.snapshot.Properties(snapshot.Dialect{
		Container: "database", Documents: true,
		Locking: config.NoEffect("snapshot.locking.mode", config.Text, "A snapshot takes no locks."),
	})
}

func (s *Settings) filterProperties() config.Group {
	var listed []string
	queries := map[string]bson.Raw{}
	query := config.NewParser(config.TypeString, `a query such as {"status": "open"}`, parseJSON[bson.Raw])
	return config.Group{Title: "Snapshot filters", Properties: []config.Property{{
		Name: filtersProperty, Value: config.List.Into(&listed),
		Help: "The collections, as `database.collection`, of which a snapshot reads only what a query selects.",
	}, {
		Name: filtersProperty + ".<collection>", Help: "The query for one of those collections.",
		Value: query.Each(func(parts []string, parsed bson.Raw) error {
			queries[parts[0]] = parsed
			return nil
		}),
	}}, Finish: func(report *config.Report) {
		s.snapshotFilters = map[string]bson.Raw{}
		for _, name := range listed {
			if s.snapshotFilters[name] = queries[name]; queries[name] == nil {
				report.Reject(filtersProperty, "%s lists %s, so %[1]s.%[2]s must hold its query", filtersProperty, name)
			}
		}
		for name := range queries {
			if !slices.Contains(listed, name) {
				report.Warn("%s.%s is ignored, because %[1]s does not list that collection", filtersProperty, name)
			}
		}
	}}
}

func (s *Settings) streamProperties() config.Group {
	modes := config.Named(
		config.As("change_streams", images{}),
		config.As("change_streams_update_full", images{after: true}),
		config.As("change_streams_with_pre_image", images{before: true}),
		config.As("change_streams_update_full_with_pre_image", images{before: true, after: true}),
	)
	stages := config.NewParser(config.TypeString, `an array of stages such as [{"$match": {"operationType": "insert"}}]`, parseJSON[[]bson.Raw])
	oversize := config.OneOf("split", "skip", "fail").Unheeded("an event over 16 MB is delivered where the server can split it", "fail")
	makers := config.OneOf("io.debezium.connector.mongodb.MongoDbSourceInfoStructMaker").Typed(config.TypeClass)
	var handling string
	var recorded bool
	return config.Group{Title: "Stream", Properties: append(s.CommonProperties(), []config.Property{{
		Name: modeProperty, Default: "change_streams_update_full", Importance: config.Medium, Value: modes.Into(&s.images),
		Help: "`update_full` gives an update the whole new document, which a table needs. " +
			"`with_pre_image` gives an update or a delete the old one, where the collection records it.",
	}, {
		Name: updateTypeProperty, Default: "lookup",
		Value: config.Named(config.As("lookup", false), config.As("post_image", true)).Into(&recorded),
		Help:  "`lookup` gives the document as it is when the event is read, and `post_image` as the update left it.",
	}, {
		Name: "capture.start.op.time", Default: "-1",
		Value: config.Long.Then(func(start int64) { s.startTime = clusterTime(max(start, 0)) }),
		Help:  "Where a connector with no position starts to stream: a BSON timestamp, as seconds × 2³² + increment.",
	}, {
		Name: pipelineProperty, Value: stages.Into(&s.stages), Help: "Aggregation stages that the server applies to the change stream.",
	}, {
		Name: "cursor.pipeline.order", Default: string(internalFirst), Value: config.OneOf(internalFirst, userFirst, userOnly).Into(&s.order),
		Help: "Whether those stages come after the connector's own filter, before it, or in its place.",
	}, {
		Name: oversizeProperty, Default: "split", Value: oversize.Into(&handling),
		Help: "`split` delivers an event over 16 MB, from MongoDB 6.0.9 on. `skip` drops the events of documents over the threshold.",
	}, {
		Name: thresholdProperty, Default: "0", Value: config.AtLeast(0).Into(&s.skipsOver), Help: "That threshold, in bytes.",
	},
		config.NoEffect("cursor.max.await.time.ms", config.Long, "A change is read as soon as it is committed."),
		config.NoEffect("sourceinfo.struct.maker", makers, "Rowtide cannot load Java classes."),
		config.NoEffect("unavailable.value.placeholder", config.Text, "No part of a document is ever left out."),
		config.NoEffect("skip.messages.without.change", config.Bool, "It concerns relational databases."),
	}...), Finish: func(report *config.Report) {
		s.images.recorded = recorded
		if handling != "skip" {
			s.skipsOver = 0
		} else if s.skipsOver == 0 {
			report.Reject(thresholdProperty, "%s must be above 0, since %s is skip", thresholdProperty, oversizeProperty)
		}
	}}
}
