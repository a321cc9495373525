package cascade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// Gaps returns a problem for each key of a captured table that the sink cannot carry out, unless the user accepts it.
func (k Keys) Gaps() (problems fault.Problems, err error) {
	for _, child := range k.Catalog.Tables() {
		for _, key := range acting(child) {
			captured, capturedErr := k.delivers(child)
			accepted, acceptedErr := k.accepts(child, key)
			reason, err := k.gap(child, key)
			if err = cmp.Or(err, capturedErr, acceptedErr); err != nil {
				return nil, err
			}
			if captured && !accepted && reason != "" {
				problems = append(problems, fault.Problem{
					Property: change.CascadeGapsProperty, Message: change.CascadeGap(nameOf(child, key), reason),
				})
			}
		}
	}
	return problems, nil
}

// gap says why a key cannot be carried out exactly, or nothing if it can.
func (k Keys) gap(child *catalog.Table, key catalog.ForeignKey) (string, error) {
	parent := k.Catalog.Table(key.Parent)
	switch {
	case k.Sink == change.NoCascades:
		return "only a mirror knows which rows those are", nil
	case k.Sink == change.DirectDeletes && rewrites(key):
		return "ClickHouse can follow only ON DELETE CASCADE", nil
	}
	if reason, err := k.obstacle(child, key); reason != "" || err != nil {
		return reason, err
	}
	if reason := inexactness(child, key); reason != "" || parent == nil || !setOffUnlogged(parent, key) {
		return reason, nil
	}
	if k.Sink == change.DirectDeletes {
		return fmt.Sprintf("a foreign key deletes or changes the rows of %s too, and ClickHouse follows only one level", parent.Name), nil
	}
	if delivered, err := k.delivers(parent, key.ParentColumns...); delivered || err != nil {
		return "", err
	}
	return fmt.Sprintf("a foreign key deletes or changes the rows of %s too, which is not captured with the columns referred to", parent.Name), nil
}

// obstacle says why a key cannot be carried out at all.
func (k Keys) obstacle(child *catalog.Table, key catalog.ForeignKey) (string, error) {
	parent := k.Catalog.Table(key.Parent)
	if parent == nil {
		// In a captured database, the parent has yet to be created.
		if tracked, err := k.Selection.CapturesSchema(key.Parent.Database); tracked || err != nil {
			return "", err
		}
		return fmt.Sprintf("table %s is in a database that is not captured", key.Parent), nil
	}
	switch {
	case parent.Unknown != "" || slices.ContainsFunc(key.ParentColumns, func(name string) bool { return parent.ColumnIndex(name) < 0 }):
		return fmt.Sprintf("the structure of table %s is not known", parent.Name), nil
	case parent.Versioned:
		return fmt.Sprintf("table %s has system versioning", parent.Name), nil
	}
	if delivered, err := k.delivers(child, key.Columns...); delivered || err != nil {
		return "", err
	}
	return "one of its columns is not captured", nil
}

// inexactness says why a key's action on equal values is not all that the source does.
func inexactness(child *catalog.Table, key catalog.ForeignKey) string {
	for _, name := range key.Columns {
		column := &child.Columns[child.ColumnIndex(name)]
		if !comparesExactly(column.Type) {
			return fmt.Sprintf("the collation of column %s lets a child spell the value otherwise than its parent, in case, accents "+
				"or trailing spaces, and the mirror finds only those that spell it alike", column.Name)
		}
		for _, other := range child.Columns {
			if rewrites(key) && strings.Contains(strings.ToLower(other.Generated), strings.ToLower(name)) {
				return fmt.Sprintf("column %s is generated from one that it changes", other.Name)
			}
		}
	}
	return ""
}

func comparesExactly(t catalog.Type) bool {
	switch {
	case t.Charset == "" || t.DataType == "enum" || t.DataType == "set":
		return true
	case t.DataType == "char": // It keeps no trailing spaces.
		return strings.HasSuffix(t.Collation, "_bin")
	default:
		return strings.HasSuffix(t.Collation, "_0900_bin") || strings.HasSuffix(t.Collation, "_nopad_bin")
	}
}

// rewrites reports whether a key may give its columns other values.
func rewrites(key catalog.ForeignKey) bool {
	return key.OnDelete == catalog.SetNull || key.OnUpdate != catalog.Restrict
}

// setOffUnlogged reports whether the action of one of a parent's own keys may set off a key that refers to it.
func setOffUnlogged(parent *catalog.Table, key catalog.ForeignKey) bool {
	referred := func(name string) bool {
		return slices.ContainsFunc(key.ParentColumns, func(other string) bool { return strings.EqualFold(name, other) })
	}
	return slices.ContainsFunc(acting(parent), func(own catalog.ForeignKey) bool {
		return own.OnDelete == catalog.Cascade && key.OnDelete != catalog.Restrict ||
			rewrites(own) && key.OnUpdate != catalog.Restrict && slices.ContainsFunc(own.Columns, referred)
	})
}
