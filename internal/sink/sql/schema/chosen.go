package schema

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
)

// TypeProperties declares the types that the user chooses, which a mirror heeds too.
func (s *Settings) TypeProperties() config.Group {
	s.types = map[string]spelling{}
	types := config.NewParser(config.TypeString, "a SQL type such as bigint, varchar(80) or numeric(12,2)", parseChosen)
	return config.Group{Title: "Column types", Properties: []config.Property{{
		Name: sink.TypePrefix + "<column>",
		Value: types.Each(func(parts []string, chosen spelling) error {
			s.types[parts[0]] = chosen
			return nil
		}),
		Help: "The [type](sql-tables.md#choosing-a-type) that a new column gets, as in `column.type.public.users.country=varchar(2)`.",
	}}}
}

// chosenPattern admits nothing that needs quoting, since a type goes into DDL as it is.
var chosenPattern = regexp.MustCompile(`^([a-z][a-z0-9 ]*?) ?(?:\( ?(\d{1,8})(?: ?, ?(\d{1,4}))? ?\)([a-z ]*))?(\[\])?$`)

func parseChosen(text string) (spelling, error) {
	parts := chosenPattern.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	if parts == nil {
		return spelling{}, config.ErrInvalid
	}
	return spelling{name: parts[1], modifiers: strings.TrimSuffix(parts[2]+","+parts[3], ","), trailer: parts[4], array: parts[5] != ""}, nil
}

// The aliases lead to the names that the catalogs give.
var (
	postgresAliases = map[string]spelling{
		"bool": {name: "boolean"}, "int2": {name: "smallint"}, "int": {name: "integer"}, "int4": {name: "integer"}, "int8": {name: "bigint"},
		"float4": {name: "real"}, "float8": {name: "double precision"}, "decimal": {name: "numeric"},
		"varchar": {name: "character varying"}, "char": {name: "character"}, "varbit": {name: "bit varying"},
		"time": {name: "time", trailer: " without time zone"}, "timetz": {name: "time", trailer: " with time zone"},
		"timestamp": {name: "timestamp", trailer: " without time zone"}, "timestamptz": {name: "timestamp", trailer: " with time zone"},
	}
	mySQLAliases = map[string]spelling{
		"bool": {name: "tinyint", modifiers: "1"}, "boolean": {name: "tinyint", modifiers: "1"},
		"integer": {name: "int"}, "numeric": {name: "decimal"}, "double precision": {name: "double"},
	}
	sqliteTypes = []string{"integer", "real", "text", "blob", "numeric", "boolean"}
)

// Without a length, these would be refused or get a tiny one.
var (
	postgresSized = []string{"character", "bit"}
	mySQLSized    = []string{"char", "varchar", "binary", "varbinary", "bit", "decimal", "vector"}
)

// postgresModified lists the further types that may have parameters.
var postgresModified = []string{"numeric", "character varying", "bit varying", "time", "timestamp", "interval", "vector", "halfvec", "sparsevec"}

// canonical spells a chosen type as the dialect's catalog does, or says why the writer cannot work with it.
func (d Dialect) canonical(chosen spelling) (canonical spelling, objection string) {
	aliases, sized := postgresAliases, postgresSized
	if d.IsMySQL() {
		aliases, sized = mySQLAliases, mySQLSized
	}
	if alias, found := aliases[chosen.words()]; found && d != SQLite {
		chosen.name, chosen.trailer, chosen.modifiers = alias.name, alias.trailer, cmp.Or(alias.modifiers, chosen.modifiers)
	}
	bare := strings.TrimSuffix(chosen.words(), " unsigned")
	_, inPostgres := postgresStorage[chosen.words()]
	_, inMySQL := mySQLStorage[bare]
	switch {
	case d == SQLite && slices.Contains(sqliteTypes, chosen.String()):
		return spelling{name: strings.ToUpper(chosen.name)}, ""
	case d == SQLite:
		return chosen, "choose one of " + strings.Join(sqliteTypes, ", ")
	case d == PostgreSQL && !inPostgres && !slices.Contains(namedTypes[change.Text], chosen.words()),
		d.IsMySQL() && (!inMySQL || chosen.array || bare == "enum" || bare == "set"):
		return chosen, "choose one of " + d.String() + "'s standard types, with no constraint or default"
	case chosen.modifiers == "" && slices.Contains(sized, bare):
		return chosen, "give it a length, as in " + bare + "(10)"
	case d == PostgreSQL && chosen.modifiers != "" && !slices.Contains(sized, bare) && !slices.Contains(postgresModified, chosen.name):
		return chosen, "leave out the length, which " + bare + " does not take"
	case d == MariaDB && bare == "json":
		chosen.name = d.plainType(change.JSON)
	case bare == "numeric" && chosen.modifiers != "" && !strings.Contains(chosen.modifiers, ","):
		chosen.modifiers += ",0"
	}
	return chosen, ""
}

// typeName is what the property of a column's type goes by.
func (p *planner) typeName(index int) string { return p.Source + "." + p.Table.Columns[index].Name }

func (p *planner) isChosen(index int) bool {
	_, chosen := p.types[p.typeName(index)]
	return chosen
}

// chosenType is as ownType, for a column whose type the user chose.
func (p *planner) chosenType(ctx context.Context, index int) (Column, error) {
	source := &p.Table.Columns[index]
	chosen, objection := p.Dialect.canonical(p.types[p.typeName(index)])
	if extension := extensions[chosen.name]; objection == "" && p.Dialect == PostgreSQL && extension != "" {
		var err error
		if chosen.schema, err = p.provideExtension(ctx, extension); err != nil {
			return Column{}, err
		} else if chosen.schema == "" {
			objection = "choose another, or run: CREATE EXTENSION " + extension
		}
	}
	described := column{Column: p.Dialect.describe(chosen.String(), nil)}
	switch {
	case objection != "":
	case p.Dialect.IsMySQL() && p.isKey(index) && described.large():
		objection = "choose one with a length, such as varchar(255), since the column is part of the key"
	case source.Type.Kind != change.Unknown && !p.Converts(source.Type, described.Column):
		objection = fmt.Sprintf("choose one that can hold values of %s", typeOf(source))
	default:
		return described.Column, nil
	}
	return Column{}, fault.Operator.Errorf("%s cannot be %s; %s", sink.TypePrefix+p.typeName(index), chosen, objection)
}
