// Package debezium holds Debezium's transforms. Those that work on change events pass any other record, such as a
// heartbeat, as it is.
package debezium

import "github.com/rowtide/rowtide/internal/transform"

const (
	classPrefix         = "io.debezium.transforms."
	documentClassPrefix = "io.debezium.connector.mongodb.transforms."
)

const (
	unwraps       = transform.NeedsEvents | transform.HidesDeletes
	sendsPayloads = transform.NeedsEvents | transform.BaresText
)

// Transforms lists the classes.
var Transforms = transform.Registry[transform.Transformer]{{
	Name: classPrefix + "ExtractNewRecordState", New: newUnwrap, Effects: unwraps,
	Help: "Replaces each change event by its row.",
}, {
	Name: classPrefix + "UnwrapFromEnvelope", New: newUnwrap, Effects: unwraps,
	Help: "The old name of `ExtractNewRecordState`.",
}, {
	Name: classPrefix + "outbox.EventRouter", New: newOutbox, Effects: sendsPayloads,
	Help: "Sends each row that is inserted into an [outbox table](outbox.md) as the event that it describes.",
}, {
	Name: classPrefix + "ToLogicalTopicRouter", New: newLogicalRouter("__dbz__sourceIdentifier"),
	Help: "Sends the events of several tables to one topic, and keeps their keys apart.",
}, {
	Name: classPrefix + "ByLogicalTableRouter", New: newLogicalRouter("__dbz__physicalTableIdentifier"),
	Help: "The old name of `ToLogicalTopicRouter`, with another default for `key.field.name`.",
}, {
	Name: classPrefix + "partitions.PartitionRouting", New: newPartitionRouting, KeepsTopic: true,
	Help: "Chooses each event's partition by some of its fields.",
}, {
	Name: classPrefix + "ExtractChangedRecordState", New: newChangedFields, KeepsTopic: true,
	Help: "Lists in headers the fields that an update changed, and those that it did not.",
}, {
	Name: classPrefix + "HeaderToValue", New: newHeaderToValue, KeepsTopic: true,
	Help: "Copies or moves headers into the value.",
}, {
	Name: classPrefix + "TimezoneConverter", New: newTimezone, KeepsTopic: true,
	Help: "Converts the timestamps of each event to a time zone.",
}, {
	Name: classPrefix + "Filter", New: newFilter, KeepsTopic: true, Effects: transform.HidesDeletes,
	Help: "Keeps the records for which an [expression](debezium-transforms.md#expressions) is true.",
}, {
	Name: classPrefix + "ContentBasedRouter", New: newContentRouter,
	Help: "Sends each record to the topic that an [expression](debezium-transforms.md#expressions) gives.",
}, {
	Name: documentClassPrefix + "ExtractNewDocumentState", New: newUnwrapDocument, KeepsTopic: true, Effects: unwraps,
	Help: "Replaces each of MongoDB's change events by [its document](debezium-transforms.md#mongodb-documents), as a struct.",
}, {
	Name: documentClassPrefix + "outbox.MongoEventRouter", New: newDocumentOutbox, Effects: sendsPayloads,
	Help: "Sends each document that is inserted into an [outbox collection](outbox.md#mongodb) as the event that it describes.",
}}
