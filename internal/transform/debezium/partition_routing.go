package debezium

import (
	"fmt"
	"math"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/javadate"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
	"github.com/rowtide/rowtide/internal/transform/javahash"
)

// partitionRouting is PartitionRouting.
type partitionRouting struct {
	paths      []string
	partitions int
	murmur     bool
}

func newPartitionRouting(transform.Use) transform.Transformer { return &partitionRouting{} }

func (p *partitionRouting) Properties() config.Group {
	return config.Group{Properties: []config.Property{{
		Name: "partition.payload.fields", Required: true, Value: config.List.Into(&p.paths),
		Help: "The fields to hash, as in `source.table,change.name`. `change` is `before` for a delete, and otherwise `after`. " +
			"An event that has none of them goes by its key, as tombstones do.",
	}, {
		Name: "partition.topic.num", Required: true, Value: config.AtLeast(1).Into(&p.partitions),
		Help: "How many partitions the topics have.",
	}, {
		Name: "partition.hash.function", Default: "java",
		Value: config.Named(config.As("java", false), config.As("murmur", true)).Into(&p.murmur),
		Help:  "The hash, as Debezium computes it.",
	}}}
}

func (p *partitionRouting) Apply(shape plan.Shape) ([]plan.Shape, error) {
	if !isEvent(shape.Value) || shape.Broadcast {
		return transform.Unchanged(shape)
	}
	// The first is the partition so far.
	numbers := []plan.Expr{shape.Partition}
	for _, path := range p.paths {
		found := locate(shape.Value, config.Split(path, "."))
		if isNull(found) {
			continue
		}
		hash := p.hashOf(found.Schema)
		if hash == nil {
			return nil, fmt.Errorf("field %s is a struct or a collection, whose hash in Java differs from run to run", path)
		}
		numbers = append(numbers, plan.Call{Of: found.Expr, Func: func(_ *plan.Env, value change.Value) change.Value {
			return change.Int(int64(hash(value)))
		}})
	}
	shape.Partition = plan.Combine{Of: numbers, Func: p.choose}
	return transform.Unchanged(shape)
}

func locate(event plan.Node, path []string) plan.Node {
	if len(path) > 1 && path[0] == "change" {
		if path[0] = "after"; isNull(event.At("after")) {
			path[0] = "before"
		}
	}
	if isNull(event.At(path[:max(len(path)-1, 0)]...)) {
		return plan.Node{}
	}
	return event.At(path...).OrDefault()
}

func (p *partitionRouting) choose(_ *plan.Env, numbers []change.Value) change.Value {
	var sum int64
	found := false
	for _, hash := range numbers[1:] {
		sum, found = sum+hash.Number, found || hash.State == change.Present
	}
	if !found {
		return numbers[0]
	}
	return change.Int(sum & math.MaxInt32 % math.MaxInt32 % int64(p.partitions))
}

type hasher func(change.Value) int32

func (p *partitionRouting) hashOf(schema *plan.Schema) hasher {
	hash := hashCodeOf(schema)
	switch {
	case !p.murmur || hash == nil:
		return hash
	case schema.Type == plan.String:
		return func(value change.Value) int32 { return javahash.Murmur(value.Bytes()) }
	default:
		return func(value change.Value) int32 { return javahash.MurmurOfHash(hash(value)) }
	}
}

// hashCodeOf goes by the Java class in which Connect holds a schema's values.
func hashCodeOf(schema *plan.Schema) hasher {
	switch schema.Name {
	case plan.DecimalName:
		scale := schema.Scale()
		return func(value change.Value) int32 { return javahash.Decimal(value.Bytes(), scale) }
	case plan.DateName:
		return func(value change.Value) int32 { return javahash.Long(value.Number * javadate.DayMillis) }
	default:
		return plainHashCodes[schema.Type]
	}
}

func ownNumber(value change.Value) int32 { return int32(value.Number) }

var plainHashCodes = map[plan.Type]hasher{
	plan.Int8: ownNumber, plan.Int16: ownNumber, plan.Int32: ownNumber,
	plan.Int64:   func(value change.Value) int32 { return javahash.Long(value.Number) },
	plan.Boolean: func(value change.Value) int32 { return javahash.Boolean(value.Number != 0) },
	plan.Float32: func(value change.Value) int32 { return javahash.Float(float32(value.Float())) },
	plan.Float64: func(value change.Value) int32 { return javahash.Double(value.Float()) },
	plan.String:  func(value change.Value) int32 { return javahash.String(value.Bytes()) },
	plan.Bytes:   func(value change.Value) int32 { return javahash.Buffer(value.Bytes()) },
}
