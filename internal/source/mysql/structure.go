package mysql

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// structure is what is known of the tables at a position. It is stored as the checkpoint's attachment.
type structure struct {
	catalog *catalog.Catalog
	// standings has an entry for each captured table that has been met. One that has none may hold rows that were never sent.
	standings map[catalog.Name]standing
	// inherited stands in for both until a connector that came from Debezium has started.
	inherited *inheritance

	// revision keeps an attachment from coming back. A sink that had acknowledged it would not be sent it again.
	revision uint64
	// attachment is empty if it has yet to be made, and digest is its own.
	attachment, digest change.Attachment
	// size is that of the last attachment.
	size int
}

// standing is how a table stands downstream.
type standing struct {
	Name catalog.Name `json:"name"`
	Need need         `json:"need,omitempty"`
	// MayOwe is set if the copy that it needs may be left to a backfill, and From is then where that would start.
	MayOwe bool   `json:"mayOwe,omitempty"`
	From   string `json:"from,omitempty"`
	// Outline is kept for a replica only.
	Outline outline `json:"outline,omitzero"`
}

// need is what a table lacks downstream. The numbers are stored.
type need uint8

const (
	needsNothing need = iota
	needsCopy         // Its changes flow until then, so that the rows that the copy lacks are deleted.
	awaitsCopy        // Its changes are left to the copy.
)

func newStructure(tables *catalog.Catalog) structure {
	return structure{catalog: tables, standings: map[catalog.Name]standing{}}
}

func emptyCatalog(options catalog.Options) *catalog.Catalog { return catalog.New(rand.Text(), options) }

// known returns a table, unless its structure is not known.
func (s *structure) known(name catalog.Name) *catalog.Table {
	if table := s.catalog.Table(name); table != nil && table.Unknown == "" {
		return table
	}
	return nil
}

// changed has to follow each change to the catalog.
func (s *structure) changed() { s.revision, s.attachment = s.revision+1, "" }

// adopt takes a table from another catalog, or forgets its structure if that lacks it.
func (s *structure) adopt(from *catalog.Catalog, name catalog.Name) {
	s.catalog.Adopt(from, name)
	s.changed()
}

func (s *structure) set(table standing) {
	s.standings[table.Name] = table
	s.changed()
}

func (s *structure) setNeed(name catalog.Name, needs need) {
	s.set(standing{Name: name, Need: needs, Outline: s.standings[name].Outline})
}

func (s *structure) drop(name catalog.Name) {
	if _, met := s.standings[name]; met {
		delete(s.standings, name)
		s.changed()
	}
}

func (s *structure) anyNeedsCopy() bool {
	for _, table := range s.standings {
		if table.Need != needsNothing {
			return true
		}
	}
	return false
}

// names lists the tables that have a standing, in order.
func (s *structure) names() []catalog.Name {
	return slices.SortedFunc(maps.Keys(s.standings), catalog.Name.Compare)
}

// storedStructure is an attachment's content. The offset's version covers its format.
type storedStructure struct {
	Revision  uint64       `json:"revision"`
	Catalog   string       `json:"catalog"`
	Standings []standing   `json:"standings"`
	Inherited *inheritance `json:"inherited,omitempty"`
}

func (s *structure) slowToEncode() bool { return s.attachment == "" && s.size > 16<<10 }

// encode returns the attachment and its digest. It is cheap unless something has changed.
func (s *structure) encode() (attachment, digest change.Attachment) {
	if s.attachment == "" {
		stored := storedStructure{Revision: s.revision, Catalog: s.catalog.Encode()}
		for _, name := range s.names() {
			stored.Standings = append(stored.Standings, s.standings[name])
		}
		s.attachment = source.Pack(stored)
		s.digest, s.size = s.attachment.Digest(), len(s.attachment)
	}
	return s.attachment, s.digest
}

func decodeStructure(attachment change.Attachment, options catalog.Options) (structure, error) {
	stored, err := source.Unpack[storedStructure](attachment)
	if err != nil {
		return structure{}, fmt.Errorf("the stored structure of the tables is damaged (%w); reset the connector's offsets", err)
	}
	tables, err := catalog.Decode(stored.Catalog, options)
	decoded := newStructure(tables)
	decoded.revision, decoded.inherited = stored.Revision, stored.Inherited
	for _, table := range stored.Standings {
		decoded.standings[table.Name] = table
	}
	return decoded, err
}
