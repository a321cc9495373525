package row

import (
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan"
)

// DocumentKey names the one column that a document's Write knows of.
const DocumentKey = "_id"

// Document is the part of a Write that takes the place of its Values, where a record holds a document.
type Document struct {
	// Extended is set for MongoDB, whose keys and contents are extended JSON. Couchbase's are any bytes.
	Extended bool
	// Content is null for an update whose document could not be looked up.
	Key, Content plan.Eval
	// Described is present if the record also tells which fields an update changed.
	Described plan.Eval
	// Includes reports whether the field lists let a field through. It is nil if there are none.
	Includes func(field string) bool
}

// documentParts is what has been recognised in a record of MongoDB's connector or of Couchbase's.
type documentParts struct {
	extended                bool
	key, content, described plan.Expr
}

// recogniseDocument fills in a record whose value holds a document.
func (r *record) recogniseDocument() bool {
	value, from := r.Value, r.Variant
	switch {
	case from.Op == change.Truncate && plan.IndexOf(r.Headers, plan.EventHeader) >= 0, r.Notice && from.Table.Engine == "couchbase":
		r.code, r.document = plan.Text("t"), &documentParts{}
	case isMongoEvent(value):
		r.code, r.source, r.ownTable = value.At("op").Expr, value.At("source"), nameAfterCollection
		r.document = &documentParts{extended: true, key: r.Key.At("id").Expr, content: value.At("after").Expr}
		if description := value.At("updateDescription"); description.Schema != nil {
			r.document.described = description.IfPresent(plan.Text(""), plan.Null)
		}
	case isStruct(value) && has(value, "event", "key", "cas", "bySeqno", "revSeqno"):
		r.code = plan.Call{Of: value.At("event").Expr, Func: couchbaseCode(from.Op)}
		r.document = &documentParts{key: value.At("key").Expr, content: couchbaseContent(value.At("content"))}
	case !r.direct() && isBlob(r.Key) && isBlob(value):
		r.recogniseRawJSON()
	}
	return r.document != nil
}

func isMongoEvent(value plan.Node) bool {
	after := value.At("after")
	return isStruct(value) && has(value, "op") && has(value.At("source"), "db", "collection", "ord") && (isNull(after) || isBlob(after))
}

// CompileTombstone plans a tombstone as a document's. Its step is nil unless the record may be one, which only the
// table that it leads to can tell for sure.
func (s *Settings) CompileTombstone(shape plan.Shape, compile func(Write) (plan.Step, error)) (plan.Step, error) {
	r := record{Settings: s, Shape: shape, genre: tombstone, ownTable: nameAfterTable}
	switch id := shape.Key.At("id"); {
	case shape.Variant.Table == nil || shape.Variant.Op == change.Truncate || !isNull(shape.Value):
		return nil, nil
	case isBlob(shape.Key):
		r.document = &documentParts{key: shape.Key.Expr}
	case isBlob(id) && len(shape.Key.Schema.Fields) == 1:
		r.document, r.ownTable = &documentParts{extended: true, key: id.Expr}, nameAfterCollection
	default:
		return nil, nil
	}
	return r.compile(compile)
}

// nameAfterCollection is the namer for MongoDB, whose topics are called prefix.database.collection.
func nameAfterCollection(from *change.Table, topic string, source map[string]string) destination {
	database, name := source["db"], source["collection"]
	if parts := strings.SplitN(topic, ".", mostParts); name == "" && len(parts) == mostParts {
		database, name = parts[1], parts[2]
	}
	if from.Topic == "" || name == "" {
		return nameAfterTable(from, topic, source)
	}
	return destination{database: database, name: name, topic: topic, source: database + "." + name}
}

// documentWrite completes a Write whose columns are for package document to choose.
func (r record) documentWrite(write Write, topic string) (Write, error) {
	if r.KeyMode == Coordinates {
		return write, fault.Operator.Errorf("primary.key.mode=kafka does not apply to documents; use record_key or none")
	}
	if r.TableFormat == "" && write.Table.Schema == defaultScope {
		write.Table.Schema = ""
	}
	// A document's table is known by its name, and has no fixed columns.
	write.Table.ID, write.Table.Engine, write.Table.Partial = 0, "", true
	write.Table.Columns = []change.Column{{Name: DocumentKey, Type: change.Type{Kind: change.Text}}}
	if r.KeyMode.identifies() {
		write.Table.Key = []int{0}
	}
	write.Document = &Document{
		Extended: r.document.extended,
		Key:      plan.Compile(r.document.key), Content: plan.Compile(r.document.content), Described: plan.Compile(r.document.described),
	}
	if len(r.Include)+len(r.Exclude) > 0 {
		write.Document.Includes = func(field string) bool { return r.includes(topic, field) }
	}
	return write, nil
}
