package document

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/row"
)

// load reads the layout of a table that exists. If none is stored, it takes on the columns that hold values, since a
// document that lacks their fields has to clear them.
func (c *collection) load() (err error) {
	stored := c.target.Exists && c.target.Layout != ""
	if stored {
		if c.columns, err = parseLayout(c.target); err != nil {
			return err
		}
	}
	for _, existing := range c.target.Columns {
		found := column{Name: existing.Name, Kind: kindFor(existing.Type), Unclaimed: true}
		if found.Kind == noColumn || !isPlain(found.Name) || indexOf(c.columns, found.Name) >= 0 {
			continue
		}
		var values []string
		if !stored {
			if values, err = c.to.Peek(c.target.Name, found.Name); err != nil {
				return err
			}
		}
		if len(values) == 0 {
			c.spare = append(c.spare, found)
			continue
		}
		if found.Kind == undecided {
			found.Kind = kindOfTexts(values)
		}
		c.columns = append(c.columns, found)
	}
	c.known, c.loaded = true, true
	c.sampled = stored && slices.ContainsFunc(c.columns, func(each column) bool { return c.overrides[each.Field] == undecided })
	c.index()
	if err := c.checkOverrides(); err != nil || !stored {
		return err
	}
	return c.grow(nil)
}

// recheckTarget looks again for a table that is yet to be made, since another collection may have taken its name.
func (c *collection) recheckTarget(write *row.Write) (err error) {
	if c.target.Exists {
		return nil
	}
	if c.target, err = c.to.Inspect(write); err != nil {
		return err
	}
	return c.load()
}

// kindFor returns the kind that an existing column is for.
func kindFor(of change.Type) kind {
	switch k := of.Kind; {
	case k == change.JSON:
		return anyJSON
	case k == change.UUID:
		return uuid
	case k.IsText():
		return undecided
	case k.IsInteger():
		return bigint
	case k.IsFloat():
		return double
	case k == change.Timestamp:
		return timestamp
	}
	if index := slices.IndexFunc(columnTypes[:], func(t change.Type) bool { return t.Kind == of.Kind }); index >= 0 {
		return kind(index)
	}
	return noColumn
}

// kindOfTexts tells JSON from plain text, if the values allow.
func kindOfTexts(values []string) kind {
	switch {
	case slices.ContainsFunc(values, func(value string) bool { return !json.Valid([]byte(value)) }):
		return text
	case slices.ContainsFunc(values, func(value string) bool { return strings.ContainsAny(value[:1], `"{[`) }):
		return anyJSON
	default:
		return undecided
	}
}

// claim reports whether the table already has a column for a field.
func (c *collection) claim(field string, seen kind) bool {
	if index := unclaimed(c.spare, field); index >= 0 && unclaimed(c.columns, field) < 0 {
		c.columns = append(c.columns, c.spare[index])
		c.spare = slices.Delete(c.spare, index, index+1)
	}
	index := unclaimed(c.columns, field)
	if index >= 0 {
		c.columns[index].claim(field, seen)
	}
	return index >= 0
}

// claim gives an existing column to a field whose values are of a kind.
func (c *column) claim(field string, seen kind) {
	c.Field, c.Unclaimed = field, false
	spelledAsText := slices.Contains([]kind{text, decimal, objectID, uuid, binary}, seen)
	switch {
	case spelledAsText && (c.Kind == undecided || c.Kind == text):
		c.Kind = seen
	case c.Kind == undecided:
		c.Kind = anyJSON
	}
}
