package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

// formatPrefix is followed by a document: JSON, in gzip, in base64.
const formatPrefix = "1:"

type document struct {
	Seed      string           `json:"seed"`
	Created   uint64           `json:"created"`
	Databases map[string]Text  `json:"databases"`
	Tables    []*Table         `json:"tables"`
	Temporary []temporaryTable `json:"temporary,omitempty"`
}

// Encode returns the catalog as ASCII text. Equal catalogs give equal text.
func (c *Catalog) Encode() string {
	temporary := slices.SortedFunc(maps.Keys(c.temporary), func(a, b temporaryTable) int {
		return cmp.Or(cmp.Compare(a.Thread, b.Thread), a.Name.Compare(b.Name))
	})
	var content bytes.Buffer
	_ = json.NewEncoder(&content).Encode(document{c.seed, c.created, c.databases, c.Tables(), temporary}) // It holds nothing that could fail.
	return formatPrefix + string(change.NewAttachment(content.Bytes()))
}

// Decode reads what Encode returned. It forgets the tables that are no longer tracked, as their entries would go stale.
func Decode(encoded string, options Options) (*Catalog, error) {
	body, known := strings.CutPrefix(encoded, formatPrefix)
	if !known {
		return nil, fault.Operator.Errorf("the stored structure of the tables is in a format that this version does not know; " +
			"run the version of Rowtide that stored it, or a later one")
	}
	stored, err := source.Unpack[document](change.Attachment(body))
	if err != nil {
		return nil, fault.Operator.Errorf("the stored structure of the tables is damaged (%w); "+
			"restore the checkpoint, or reset the connector's offsets to copy the tables again", err)
	}
	c := New(stored.Seed, options)
	c.created = stored.Created
	maps.Copy(c.databases, stored.Databases)
	for _, table := range stored.Tables {
		if table != nil && c.tracks(table.Name.Database) {
			c.put(table)
		}
	}
	for _, table := range stored.Temporary {
		c.temporary[table] = true
	}
	return c, nil
}
