package row

import (
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

// genre is a kind of record.
type genre uint8

const (
	enveloped genre = iota // A change event.
	flattened              // A row by itself.
	tombstone              // A key with no value.
	metadata               // A heartbeat, or news of a transaction or of a schema change.
)

// record is a shape whose parts have been recognised. A part that it lacks is the zero Node.
type record struct {
	*Settings
	plan.Shape
	genre                 genre
	code                  plan.Expr // An envelope's "op".
	before, after, source plan.Node
	document              *documentParts
	ownTable              namer
}

var errNoFields = fault.BadRecord.Errorf("the value is neither a change event nor a row, since it has no fields; " +
	"check that value.converter suits the topic")

// metadataRecords lists what Debezium writes beside its events, by the end of the schema's name and, for records
// that have no schema, by their fields.
var metadataRecords = []struct {
	name   string
	fields []string
	more   bool // It has other fields too.
}{
	{name: ".common.Heartbeat", fields: []string{"ts_ms"}},
	{name: ".TransactionMetadataValue", fields: []string{"status", "id", "event_count", "data_collections"}, more: true},
	{name: ".SchemaChangeValue", fields: []string{"source", "databaseName", "ddl"}, more: true},
}

func (s *Settings) recognise(shape plan.Shape) (record, error) {
	r := record{Settings: s, Shape: shape, ownTable: nameAfterTable}
	if r.recogniseDocument() {
		return r, nil
	}
	value := shape.Value
	if isNull(value) {
		r.genre = tombstone
		return r, nil
	}
	isCloudEvent, err := s.CloudEvents.Match(value.Schema.Name)
	if err != nil {
		return r, err
	}
	if isCloudEvent {
		value = value.At("data")
	}
	switch likeness := envelope.LikenessOf(value.Schema); {
	case !isStruct(value):
		return r, errNoFields
	case likeness == envelope.ChangeEvent, likeness == envelope.MessageEvent, likeness == envelope.OnlyOp && s.EnvelopesOnly:
		r.code = value.At("op").Expr
		r.before, r.after, r.source = value.At("before"), value.At("after"), value.At("source")
	case isMetadata(value):
		r.genre = metadata
	case s.EnvelopesOnly:
		return r, fault.BadRecord.Errorf(`the value is not a Debezium envelope, which has "op" and "before" or "after"; ` +
			"to write flattened rows, use the JDBC sink connector")
	default:
		r.genre, r.after = flattened, value
	}
	return r, nil
}

func isMetadata(value plan.Node) bool {
	for _, known := range metadataRecords {
		if strings.HasSuffix(value.Schema.Name, known.name) {
			return true
		}
		if value.Schema.Name == "" && has(value, known.fields...) && (known.more || len(value.Schema.Fields) == len(known.fields)) {
			return true
		}
	}
	return false
}

var operations = map[string]change.Op{
	"r": change.Read, "c": change.Create, "u": change.Update, "d": change.Delete, "t": change.Truncate, "m": change.Message,
}

// operation returns what the record says has happened, and whether the sink is to apply that.
func (r record) operation(code string) (op change.Op, applies bool, err error) {
	switch {
	case r.Notice:
		return r.Variant.Op, true, nil
	case r.genre == metadata:
		return 0, false, nil
	case r.genre == flattened:
		return change.Create, true, nil
	case r.genre == tombstone:
		redundant := r.Follows.Schema != nil
		keyed := r.KeyMode == RecordKey && !isNull(r.Key)
		return change.Delete, r.Deletes && keyed && !redundant && !r.moves(), nil
	}
	op, known := operations[code]
	switch {
	case !known:
		return 0, false, fault.BadRecord.Errorf("the event's op is %q, which is none of r, c, u, d, t and m", code)
	case op == change.Delete:
		return op, r.Deletes && !r.moves(), nil
	case op == change.Truncate:
		return op, r.Truncates, nil
	default:
		return op, op != change.Message, nil
	}
}

// direct reports whether the record comes straight from a database.
func (r record) direct() bool { return r.Variant.Table.Topic == "" }

// moves reports whether the record is part of a change of key that the sink can make in one step.
func (r record) moves() bool { return r.direct() && r.Variant.KeyChanged && r.Deletes }

// oldKey returns the header of the create that ends a change of key.
func (r record) oldKey() (plan.Node, bool) {
	header, found := r.header(envelope.OldKeyHeader)
	return header, found || r.direct() && r.Variant.KeyChanged
}

func (r record) header(name string) (plan.Node, bool) {
	index := plan.IndexOf(r.Headers, name)
	if index < 0 {
		return plan.Node{}, false
	}
	return r.Headers[index].Node, true
}
