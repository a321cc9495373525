package connector

import (
	"context"
	"fmt"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/debezium"
)

// transformClasses is the registry of transforms.
var transformClasses = slices.Concat(transform.Transforms, debezium.Transforms)

// TransformClasses lists the classes that a transform may have.
func TransformClasses() []string { return transformClasses.Names() }

// PredicateClasses lists those that a predicate may have.
func PredicateClasses() []string { return transform.Predicates.Names() }

// HasTransform reports whether a config lists a transform that has an effect.
func HasTransform(values config.Values, effect transform.Effect) bool {
	return len(transformClasses.Having(effect, values)) > 0
}

// transformProperties declares the transforms of a config of a class of one type. The source must be known.
func (c *Connector) transformProperties(of Type, values config.Values) config.Declarations {
	chain := &c.transforms
	if of == Sink {
		chain = &c.sinkTransforms
	}
	if _, fromKafka := c.source.(*topicSource); fromKafka {
		return append(chain.PropertiesAfterKafka(transformClasses, values), c.unwrapProperties(values))
	}
	return append(chain.Properties(transformClasses, values), c.unwrapProperties(values))
}

func (c *Connector) hasTransforms() bool { return len(c.transforms)+len(c.sinkTransforms) > 0 }

// transformed takes a source's records through what they would pass on their way through Kafka: its transforms, the
// sink's subscription, and the sink's transforms.
func (c *Connector) transformed(events plan.Planner) plan.Planner {
	all := c.unwrapping().Then(c.transforms.Apply)
	if !c.wanted.takesAll() {
		all = all.Then(c.wanted.filter)
	}
	if len(c.sinkTransforms) > 0 {
		all = all.Then(arrive).Then(c.sinkTransforms.Apply)
	}
	source, isDatabase := c.source.(*databaseSource)
	if traits := c.sink.traits(); isDatabase && traits.HoldsTables && c.hasTransforms() {
		all = deletions{
			events: events, transforms: all, tombstones: source.events.Tombstones, mirror: traits.Mirrors, renames: traits.Renames,
		}.apply
	}
	return events.Then(all)
}

// checkTransforms finds a chain that fails on the inserts of every table, as one does that names a field that none has.
// Failing on some is no problem yet, since those may never have a row.
func (t *Task) checkTransforms(ctx context.Context) (fault.Problems, error) {
	tables, err := t.feed.Tables(ctx)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	var failure error
	for _, table := range tables {
		shapes, _ := t.feed.planner(plan.Variant{Table: table, Op: change.Create}) // The first insert reports the error.
		if len(shapes) == 0 {
			return nil, nil
		}
		if failure = shapes[0].Failure(); failure == nil {
			return nil, nil
		}
	}
	return fault.Problems{{Property: "transforms", Message: fmt.Sprintf(
		"transforms fail on every table; on %s, %v", tables[len(tables)-1], failure)}}, nil
}

// arrive gives a record what Kafka gave it, or would have.
func arrive(shape plan.Shape) ([]plan.Shape, error) {
	if table := shape.Variant.Table; table != nil && table.Topic != "" {
		shape.Partition, shape.Timestamp = plan.Partition, millis(plan.Time, 1e3)
	} else {
		shape.Timestamp = plan.Node{Expr: shape.Timestamp}.IfPresent(shape.Timestamp, millis(plan.Now, 1e6))
	}
	return transform.Unchanged(shape)
}

// millis is null for a time before 1970, which is how Kafka says that a record has none.
func millis(time plan.Meta, unitsEach int64) plan.Expr {
	return plan.Call{Of: time, Func: func(_ *plan.Env, units change.Value) change.Value {
		if units.Number < 0 {
			return change.Value{}
		}
		return change.Int(units.Number / unitsEach)
	}}
}
