package debezium

import (
	"cmp"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/envelope"
)

var deleteModes = config.Named(
	config.As("tombstone", &deleteMode{deletion: nullRow}),
	config.As("delete-to-tombstone", &deleteMode{deletion: tombstone}),
	config.As("drop", &deleteMode{deletion: dropped}),
	config.As("rewrite", &deleteMode{deletion: markedAsRow}),
	config.As("rewrite-with-tombstone", &deleteMode{deletion: markedAsRow, keepsTombstone: true}),
)

var references = config.ListOf(config.NewParser(config.TypeString, "a field, as in op, source.lsn or table:name", parseReference))

func (u *unwrap) Properties() config.Group {
	return u.properties([]config.Property{{
		Name: "route.by.field", Value: config.Text.Into(&u.routeField),
		Help: "A string field whose value is the topic. If that is null or blank, the topic stays.",
	}, {
		Name: "replace.null.with.default", Default: "true", Value: config.Bool.Into(&u.replacesNull),
		Help: "With `rewrite`, puts a column's default in place of null.",
	}, {
		Name: "drop.fields.header.name", Value: config.Text.Into(&u.drop.header),
		Help: "A header that lists the fields to leave out, as `ExtractChangedRecordState` writes one.",
	}, {
		Name: "drop.fields.from.key", Default: "false", Value: config.Bool.Into(&u.drop.fromKey),
		Help: "Leaves them out of the key too.",
	}, {
		Name: "drop.fields.keep.schema.compatible", Default: "true", Value: config.Bool.Into(&u.drop.onlyOptional),
		Help: "Leaves out only the optional ones.",
	}})
}

func (u *unwrapDocument) Properties() config.Group {
	return u.properties([]config.Property{{
		Name: "delete.tombstone.handling.mode.rewrite-with-id", Default: "false", Value: config.Bool.Into(&u.marksWithID),
		Help: "With `rewrite`, gives a delete its `_id` even if the old document is not known.",
	}, {
		Name: "array.encoding", Default: "array",
		Value: config.Named(config.As("array", false), config.As("document", true)).Into(&u.rules.IndexesArrays),
		Help:  "`document` makes each array a struct of the fields `_0`, `_1` and so on, whose types may differ.",
	}, {
		Name: "flatten.struct", Default: "false", Value: config.Bool.Into(&u.flattens),
		Help: "Moves the fields of nested documents to the top.",
	}, {
		Name: "flatten.struct.delimiter", Default: "_", Value: config.Text.OrEmpty().Into(&u.delimiter),
		Help: "What then comes between the name of a document and that of its field.",
	}, {
		Name: "field.name.adjustment.mode", Default: string(envelope.AdjustNone), Value: envelope.Adjustments.Then(u.adjustNames),
		Help: "Makes the names of fields and schemas fit for Avro. An empty array is then null.",
	}, {
		Name: "sanitize.field.names", Help: "The older option for `field.name.adjustment.mode=avro`.",
		Value: config.Bool.Then(func(sanitizes bool) {
			if sanitizes && u.naming == envelope.AdjustNone {
				u.adjustNames(envelope.AdjustAvro)
			}
		}),
	},
		config.NoEffect("route.by.field", config.Text, "Debezium does not read it for documents either. Use `ContentBasedRouter` after this transform."),
		config.NoEffect("replace.null.with.default", config.Bool, "A document has no defaults."),
	})
}

func (u *unwrapDocument) adjustNames(mode envelope.Adjustment) {
	u.naming, u.rules.FieldName, u.rules.EmptyArraysAsNull = mode, mode.FieldName, mode != envelope.AdjustNone
}

// properties declares the common options, and then a transform's own.
func (u *extraction) properties(own []config.Property) config.Group {
	var current, older *deleteMode
	// Either of the older options brings the defaults that they had.
	olderMode := func() *deleteMode {
		older = cmp.Or(older, &deleteMode{deletion: dropped})
		return older
	}
	olderDeletions := config.Named(config.As("drop", dropped), config.As("rewrite", markedAsRow), config.As("none", nullRow)).
		Also("drop", "true").Also("none", "false")
	return config.Group{Properties: append([]config.Property{{
		Name: "delete.tombstone.handling.mode", Value: deleteModes.Into(&current),
		Help: "What a delete becomes. `tombstone`, the default, gives a null with the row's schema, and `delete-to-tombstone` " +
			"no value at all. `rewrite` gives the old row, and adds `__deleted` to every row.",
	}, {
		Name: "delete.handling.mode", OldNames: []string{"drop.deletes"},
		Value: olderDeletions.Then(func(chosen deletion) { olderMode().deletion = chosen }),
		Help:  "The older option for deletes, which `delete.tombstone.handling.mode` overrides. `none` gives a null.",
	}, {
		Name: "drop.tombstones", Value: config.Bool.Then(func(drops bool) { olderMode().keepsTombstone = !drops }),
		Help: "The older option for tombstones. If it is set, `delete.handling.mode` is `drop` by default.",
	}, {
		Name: "add.fields", OldNames: []string{"add.source.fields"}, Value: references.Into(&u.fields.references),
		Help: "The event's fields to add to the row. A colon gives one another name.",
	}, {
		Name: "add.fields.prefix", Default: "__", Value: config.Text.OrEmpty().Into(&u.fields.prefix),
		Help: "Starts the name of each added field.",
	}, {
		Name: "add.headers", Value: references.Into(&u.headers.references), Help: "The event's fields to add as headers.",
	}, {
		Name: "add.headers.prefix", Default: "__", Value: config.Text.OrEmpty().Into(&u.headers.prefix),
		Help: "Starts the name of each added header.",
	}}, own...), Finish: func(*config.Report) {
		u.deleteMode = *cmp.Or(current, older, &deleteMode{deletion: nullRow})
	}}
}
