package draft

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
)

const excludedProperty = "column.exclude.list"

// lists says how a source's properties select its tables.
type lists struct {
	// replaced names the properties that a choice of tables replaces. The first is the one that lists them.
	replaced []string
	// documents is set if there are no columns, and literal if the list holds names rather than expressions.
	documents, literal bool
	// ignoresCase is set if the server's log may spell a name in another case than its catalog does. Elsewhere an expression
	// is made to tell cases apart, or choosing users would also capture Users.
	ignoresCase bool
	// databases is set if a server's other databases are better left out too, since their structure would be followed.
	databases bool
}

var (
	tableLists     = []string{"table.include.list", "table.exclude.list", "table.whitelist", "table.blacklist"}
	postgresLists  = lists{replaced: tableLists}
	mysqlLists     = lists{replaced: tableLists, ignoresCase: true, databases: true}
	couchbaseLists = lists{replaced: []string{"couchbase.collections", "couchbase.scope"}, documents: true, literal: true}
	mongoDBLists   = lists{
		replaced:  []string{"collection.include.list", "collection.exclude.list", "collection.whitelist", "collection.blacklist", "filters.match.mode"},
		documents: true,
	}
)

func (n Name) String() string { return n.Schema + "." + n.Table }

// identity is the same for tables that the lists cannot tell apart.
func (l lists) identity(name Name) string {
	if l.ignoresCase {
		return strings.ToLower(name.String())
	}
	return name.String()
}

// choose returns the properties that select some tables and columns in a config. An empty one is to be removed.
func (l lists) choose(tables []Choice, typed config.Values) (config.Values, error) {
	chosen := config.Values{}
	bySchema, excluded := map[string][]string{}, map[string][]string{}
	var names []string
	for _, table := range tables {
		switch {
		case table.Schema == "" || table.Table == "" || slices.Contains(table.Excluded, ""):
			return nil, errors.New("each entry of tables needs a schema and a table, and each column a name")
		case l.documents && len(table.Excluded) > 0:
			return nil, errors.New("a collection has no columns to leave out")
		case len(table.Excluded) > 0:
			excluded[table.String()] = append(excluded[table.String()], table.Excluded...)
		}
		bySchema[table.Schema], names = append(bySchema[table.Schema], table.Table), append(names, table.String())
	}
	for _, property := range l.replaced {
		chosen[property] = ""
	}
	if chosen[l.replaced[0]] = l.expressions(bySchema); l.literal {
		chosen[l.replaced[0]] = strings.Join(names, ",")
	}
	if len(excluded) > 0 {
		earlier := cmp.Or(typed[excludedProperty], typed["column.blacklist"])
		chosen[excludedProperty], chosen["column.blacklist"] = strings.TrimPrefix(earlier+","+l.expressions(excluded), ","), ""
	}
	if l.databases && typed["database.include.list"]+typed["database.exclude.list"] == "" {
		chosen["database.include.list"] = strings.Join(quoted(slices.Collect(maps.Keys(bySchema))), ",")
	}
	return chosen, nil
}

// expressions matches the members of each owner, as in public\.(orders|users).
func (l lists) expressions(members map[string][]string) string {
	var list []string
	for _, owner := range slices.Sorted(maps.Keys(members)) {
		names := quoted(members[owner])
		expression := pattern.Quote(owner) + `\.(` + strings.Join(names, "|") + ")"
		if len(names) == 1 {
			expression = pattern.Quote(owner) + `\.` + names[0]
		}
		if !l.ignoresCase {
			expression = "(?-i)" + expression
		}
		list = append(list, expression)
	}
	return strings.Join(list, ",")
}

func quoted(names []string) (expressions []string) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		expressions = append(expressions, pattern.Quote(name))
	}
	return expressions
}
