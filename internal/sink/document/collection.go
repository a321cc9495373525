package document

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/plan/row"
)

// longCopy is the number of rows after which a copy is not started again for the sake of a column.
const longCopy = 100_000

// collection is what a stage knows of one table.
type collection struct {
	*Stage
	target    Target
	overrides map[string]kind
	// known is set once the table is known to hold documents, and loaded once columns has been read.
	known, loaded bool
	// sampled is set once there are columns that were chosen for documents, after which new ones hold JSON.
	sampled bool
	// lookedUp is set once an update has come with its document.
	lookedUp bool

	columns []column
	// spare has the table's other columns, which are left alone until a field claims one.
	spare []column
	// places finds a field's column, and generation counts the changes to it.
	places     map[string]int
	generation int

	held
	current
}

func (s *Stage) collectionOf(write *row.Write) (*collection, error) {
	name := tableName{write.Table.Database, write.Table.Schema, write.Table.Name}
	if found := s.collections[name]; found != nil {
		return found, nil
	}
	target, err := s.to.Inspect(write)
	if err != nil {
		return nil, err
	}
	// Records may spell one table's name in several ways.
	for _, other := range s.collections {
		if other.target.Name == target.Name && other.target.Exists {
			s.collections[name] = other
			return other, nil
		}
	}
	hasOverflow := slices.ContainsFunc(target.Columns, func(c change.Column) bool { return c.Name == overflowColumn })
	s.collections[name] = &collection{Stage: s, target: target, known: hasOverflow, overrides: s.settings.overridesOf(write)}
	return s.collections[name], nil
}

func (c *collection) checkOverrides() error {
	for _, each := range c.columns {
		if chosen, found := c.overrides[each.Field]; found && !each.Unclaimed && chosen != each.Kind {
			return fault.Operator.Errorf("%s makes field %q %s, but table %s already holds it as %s; take it out of the property, "+
				"or drop the table and copy the collection again", typesProperty, each.Field, chosen, c.target.Name, each.Kind)
		}
	}
	return nil
}

func (c *collection) index() {
	c.places = map[string]int{}
	for place, each := range c.columns {
		if !each.Unclaimed {
			c.places[each.Field] = place
		}
	}
	c.values = make([]change.Value, len(c.columns))
	c.generation++
}

// room returns how many columns may be added now.
func (c *collection) room() int {
	if c.target.Fixed && c.target.Exists || c.target.Restarts && c.sampled && c.copied > longCopy {
		return 0
	}
	return c.settings.mostColumns - len(c.columns)
}

// wants reports whether a field that has no column would be given one.
func (c *collection) wants(field []byte) bool {
	if c.overrides[string(field)] == noColumn {
		return false
	}
	claimable := len(c.spare) > 0 || len(c.places) < len(c.columns)
	return c.room() > 0 || claimable && max(unclaimed(c.columns, string(field)), unclaimed(c.spare, string(field))) >= 0
}

// grow gives columns to the fields that the user chose types for, and to as many of the sampled ones as it can.
func (c *collection) grow(tallies []*tally) error {
	before := spellLayout(c.columns)
	for _, field := range slices.Sorted(maps.Keys(c.overrides)) {
		if _, placed := c.places[field]; !placed && c.overrides[field] != noColumn && !c.claim(field, c.overrides[field]) {
			c.add(field, c.overrides[field])
		}
	}
	tallies = slices.DeleteFunc(tallies, func(t *tally) bool { return c.overrides[t.field] != undecided || c.claim(t.field, t.best()) })
	for _, t := range commonest(tallies, c.room()) {
		if c.sampled {
			c.add(t.field, anyJSON)
		} else {
			c.add(t.field, t.best())
		}
	}
	after := spellLayout(c.columns)
	if after == before && c.saved() {
		return nil
	}
	if err := c.checkOverrides(); err != nil {
		return err
	}
	c.index()
	c.target.Layout, c.target.Exists = after, true
	c.log.Info("chose the columns of table "+c.target.Name, "columns", describe(c.columns))
	return c.to.Save(c.target.Name, after)
}

// saved reports whether the stored layout is this table's, rather than none or that of one that was dropped.
func (c *collection) saved() bool { return c.target.Exists && c.target.Layout != "" }

func (c *collection) add(field string, as kind) {
	c.columns = append(c.columns, column{Field: field, Name: freeName(slices.Concat(c.columns, c.spare), field), Kind: as})
}

func describe(columns []column) string {
	parts := make([]string, len(columns))
	for i, each := range columns {
		parts[i] = fmt.Sprintf("%s %s", each.Name, each.Kind)
	}
	return strings.Join(parts, ", ")
}
