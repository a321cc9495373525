package schema

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
)

// planner makes one plan.
type planner struct {
	*Catalog
	Request
	plan *Plan
}

func (c *Catalog) planner(request Request) *planner {
	return &planner{Catalog: c, plan: &Plan{request: request, columns: make([]string, len(request.Table.Columns))}, Request: request}
}

// add appends statements to the plan, unless it has them.
func (p *planner) add(statements ...string) {
	for _, statement := range statements {
		if !slices.Contains(p.plan.DDL, statement) {
			p.plan.DDL = append(p.plan.DDL, statement)
		}
	}
}

// stop is the error for a cause that a person has to remove.
func stop(cause string, statements ...string) error {
	return fault.Operator.Errorf("%s; run: %s", cause, script(statements...))
}

func script(statements ...string) string { return strings.Join(statements, "; ") }

// name is the quoted name of the target before the plan.
func (p *planner) name() string { return p.Dialect.qualify(p.plan.table.name) }

func (p *planner) isKey(index int) bool { return slices.Contains(p.Table.Key, index) }

// key names the targets of the request's key columns.
func (p *planner) key() []string {
	var names []string
	for _, index := range p.Table.Key {
		names = append(names, p.plan.columns[index])
	}
	return names
}

// ownType describes the type that one of the request's columns gets unless the user chooses another.
func (p *planner) ownType(ctx context.Context, index int) (Column, error) {
	source := &p.Table.Columns[index]
	var sql string
	if p.Mirror {
		sql = p.nearestType(index)
	} else {
		sql = p.debeziumType(index)
	}
	var labels []string
	if p.Dialect == PostgreSQL {
		var err error
		if sql, labels, err = p.provide(ctx, sql, source.Type); err != nil {
			return Column{}, fmt.Errorf("the type of column %s of %s: %w", source.Name, p.Source, err)
		}
	}
	return p.Dialect.describe(sql, labels), nil
}

// newColumn defines the target of one of the request's columns, with no default. It plans whatever its type needs.
func (p *planner) newColumn(ctx context.Context, index int, name string) (*column, error) {
	source, typeOf := &p.Table.Columns[index], p.ownType
	if p.isChosen(index) {
		typeOf = p.chosenType
	}
	described, err := typeOf(ctx, index)
	if err != nil {
		return nil, err
	}
	defined := &column{Column: described, name: name}
	defined.Name, defined.Nullable = p.Dialect.Quote(name), source.Nullable && !p.isKey(index)
	if kind := defined.Type.Kind; p.Dialect.IsMySQL() && (kind == change.Enum || kind == change.Text && (p.Mirror || p.isKey(index))) {
		defined.collation, defined.Charset = exactCollations[p.Dialect], "utf8mb4"
	}
	return defined, nil
}

// exactCollations tell apart any two texts, even by case or by trailing spaces.
var exactCollations = map[Dialect]string{MySQL: "utf8mb4_0900_bin", MariaDB: "utf8mb4_nopad_bin"}

// setDefault gives a new column a constant default.
func (p *planner) setDefault(defined *column, value change.Value, from change.Type) error {
	literal, err := p.Literal(value, from, defined.Column)
	if err != nil {
		return err
	}
	if p.Dialect.IsMySQL() && defined.large() {
		literal = "(" + literal + ")" // MySQL takes only an expression for these.
	}
	defined.defaultSQL, defined.HasDefault = literal, true
	return nil
}

// large reports whether MySQL stores the column outside the row.
func (c *column) large() bool {
	return strings.HasSuffix(c.Base, "text") || strings.HasSuffix(c.Base, "blob") ||
		c.Type.Kind == change.JSON || c.Type.Kind == change.Geometry
}

// create plans the table, and its schema if there is none.
func (p *planner) create(ctx context.Context, columns []*column) error {
	created := &table{name: p.plan.name, columns: columns, key: p.key()}
	if slices.Contains(created.key, "") {
		return fault.BadRecord.Errorf("table %s cannot be created from a record whose key is null and has no schema", p.name())
	}
	if p.DeferKey && p.Dialect == PostgreSQL {
		p.plan.deferredKey, created.key = created.key, nil
	}
	if err := p.provideSchema(ctx, created.name.Schema); err != nil {
		return err
	}
	p.plan.creates = true
	p.add(p.Dialect.createTable(created))
	return nil
}

// unfed returns the columns that an INSERT needs and that the request has no value for.
func (p *planner) unfed(t *table) []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool {
		return !c.required() || slices.Contains(p.plan.columns, c.name)
	})
}

// refuseUnfed stops a request whose rows the table would reject for lack of a column.
func (p *planner) refuseUnfed(t *table) error {
	unfed := p.unfed(t)
	if len(unfed) == 0 {
		return nil
	}
	return stop(fmt.Sprintf("column %s of table %s is NOT NULL and has no default, but the rows of %s lack it",
		unfed[0].Name, p.name(), p.Source), p.Dialect.alter(t, t.name, relax(unfed[0]))...)
}
