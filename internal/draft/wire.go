package draft

import "github.com/rowtide/rowtide/internal/config"

// Draft is a pipeline that is being put together, and the body of every POST under /drafts.
type Draft struct {
	// Config holds the presets and the fields of the source's and the destination's forms, and perhaps a name.
	Config config.Values `json:"config"`
	// Destination is the ID of a destination's Form. While it is empty, only the source is looked at.
	Destination string `json:"destination"`
	// Tables, unless it is empty, replaces the config's lists of tables and adds to the columns that it leaves out.
	Tables []Choice `json:"tables"`
}

// Name names a table or a collection.
type Name struct {
	// Schema is MySQL's and MongoDB's database, and Couchbase's scope.
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

// Choice is a table to capture.
type Choice struct {
	Name
	// Excluded names the columns to leave out.
	Excluded []string `json:"excluded"`
	// Types gives some columns another type at the destination.
	Types map[string]string `json:"types"`
}

// Forms is the reply to GET /drafts/forms.
type Forms struct {
	Sources []Form `json:"sources"`
	// Destinations go with any source. Kafka is among them only if the worker has one.
	Destinations []Form `json:"destinations"`
}

// Form describes one end of a pipeline.
type Form struct {
	// ID is postgresql, mysql, mariadb, mongodb or couchbase for a source, and kafka, mirror, sql or clickhouse otherwise.
	ID      string `json:"id"`
	Label   string `json:"label"`
	Summary string `json:"summary"`
	// Preset is the config to start from. It has connector.class.
	Preset config.Values `json:"preset"`
	Groups []Group       `json:"groups"`
}

// Group is the fields under one heading.
type Group struct {
	Title  string         `json:"title"`
	Fields []config.Field `json:"fields"`
}

// Findings is the reply to POST /drafts/check. With no problems, the check has passed.
type Findings struct {
	Problems []Problem `json:"problems"`
	Warnings []string  `json:"warnings"`
}

// Problem is something to put right.
type Problem struct {
	// Property is the field that is most to do with it. It may be empty, or one that no form has.
	Property string `json:"property"`
	Cause    string `json:"cause"`
	// Remedy says what to do, and Command is what to run for that. Either may be empty.
	Remedy  string `json:"remedy"`
	Command string `json:"command"`
}

// Inventory is the reply to POST /drafts/tables. It has all that the source could capture, whatever has been chosen.
type Inventory struct {
	// Problems say why there is no list.
	Problems []Problem `json:"problems"`
	// Documents is set for collections, which have no columns to choose from.
	Documents bool    `json:"documents"`
	Tables    []Table `json:"tables"`
}

// Table is an entry of an Inventory.
type Table struct {
	Name
	// Rows is the server's estimate, or null if it has none.
	Rows    *int64   `json:"rows"`
	Key     []string `json:"key"`
	Columns []Column `json:"columns"`
	// Problems say why the table would be refused as it is.
	Problems []Problem `json:"problems"`
}

// Column is a column of a source's table, or a field of a record.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
}

// Mapping is the reply to POST /drafts/types. It has the captured tables.
type Mapping struct {
	Problems []Problem `json:"problems"`
	// Overridable says whether the destination takes Choice.Types.
	Overridable bool          `json:"overridable"`
	Tables      []MappedTable `json:"tables"`
}

// MappedTable is what becomes of a source's table.
type MappedTable struct {
	Name
	// Target is the topic or the table. It is empty, and there are no columns, where they depend on the data.
	Target   string         `json:"target"`
	Columns  []MappedColumn `json:"columns"`
	Problems []Problem      `json:"problems"`
}

// MappedColumn is a column at the destination.
type MappedColumn struct {
	// Name is its name in Choice.Types.
	Name string `json:"name"`
	// SourceType is empty for a column that a transform has added.
	SourceType string `json:"source_type"`
	// Type is the one that it gets, and Default the one that it would get if none were chosen.
	Type    string `json:"type"`
	Default string `json:"default"`
	Key     bool   `json:"key"`
}

// PreviewRequest is the body of POST /drafts/preview.
type PreviewRequest struct {
	Draft
	Preview Name `json:"preview"`
}

// Preview is the reply to POST /drafts/preview.
type Preview struct {
	Problems []Problem `json:"problems"`
	// Unwrapped has the first rows with unwrapCdc, and Envelopes the same rows without.
	Unwrapped View `json:"unwrapped"`
	Envelopes View `json:"envelopes"`
}

// View is a table's first records in one shape.
type View struct {
	// Problems say why there is no such shape, as when unwrapCdc does not go with a transform.
	Problems []Problem `json:"problems"`
	// Fields is the schema of a record's value. It is empty if that is no struct.
	Fields  []Column `json:"fields"`
	Records []Record `json:"records"`
}

// Record is one record. Its JSON comes as text, since a browser would round long numbers.
type Record struct {
	Topic string `json:"topic"`
	Key   string `json:"key"`
	Value string `json:"value"`
	// Cells spells the value of each of the view's Fields for people. It is null for a null.
	Cells []*string `json:"cells"`
	// Clipped is set if a text was too long and has been cut, so that it is no longer JSON.
	Clipped bool `json:"clipped"`
}

// Result is the reply to POST /drafts/config, which connects to nothing.
type Result struct {
	// Config is the whole config with its secrets masked, for showing.
	Config config.Values `json:"config"`
	// Derived holds no secret. The config to store is the draft's with these laid over it; an empty one removes its property.
	Derived config.Values `json:"derived"`
}
