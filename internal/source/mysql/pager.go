package mysql

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// pager cuts a table into ranges of some columns. The server spells the bounds and compares rows with them. Any ascending
// bounds give each row to exactly one range, so they need not come from the view that the rows do.
type pager struct {
	conn *myconnect.Conn
	// from names the table, and forces the index if indexed is set: there is one that holds the rows in this order.
	from    string
	indexed bool
	columns []pagedColumn
	// order differs for any other way to sort the rows, under which a bound would mean something else.
	order uint32
}

type pagedColumn struct {
	*catalog.Column
	descending bool
}

// bound holds a literal for each column. Nil stands for either end of the table.
type bound []string

// newPager takes a table as the server has shown it.
func newPager(ctx context.Context, conn *myconnect.Conn, table *catalog.Table, names []string) (*pager, error) {
	p := &pager{conn: conn, from: table.Name.Quoted()}
	for _, name := range names {
		p.columns = append(p.columns, pagedColumn{Column: &table.Columns[table.ColumnIndex(name)]})
	}
	if err := p.findIndex(ctx); err != nil {
		return nil, err
	}
	for _, column := range p.columns {
		order := fmt.Appendf(nil, "%q %s %v %q %t,", column.Name, column.DataType, column.Text, column.Members, column.descending)
		p.order = crc32.Update(p.order, crc32.IEEETable, order)
	}
	return p, nil
}

func (p *pager) findIndex(ctx context.Context) error {
	const index, number, name, direction, prefix, method, visibility = 2, 3, 4, 5, 7, 10, 13
	hidden := "NO"
	if p.conn.Server.MariaDB {
		hidden = "YES" // It says whether an index is ignored.
	}
	// The server lists the clustered index first.
	parts, err := p.conn.Query(ctx, "SHOW INDEX FROM "+p.from)
	for first := 0; len(p.columns) > 0 && first+len(p.columns) <= len(parts) && !p.indexed; first++ {
		leading := parts[first : first+len(p.columns)]
		p.indexed = leading[0][number] == "1" && slices.EqualFunc(leading, p.columns, func(part []string, column pagedColumn) bool {
			return part[index] == leading[0][index] && strings.EqualFold(part[name], column.Name) && column.DataType != "set" &&
				part[prefix] == "" && part[method] == "BTREE" && (len(part) <= visibility || part[visibility] != hidden)
		})
		if !p.indexed {
			continue
		}
		p.from += " FORCE INDEX (" + myconnect.Quote(leading[0][index]) + ")"
		for i, part := range leading {
			p.columns[i].descending = part[direction] == "D" && !p.columns[i].Nullable
		}
	}
	return err
}

// probe finds the bound that lies a number of rows beyond another, or nil if the table ends first.
func (p *pager) probe(ctx context.Context, lower bound, rows int64) (bound, error) {
	literals := make([]string, len(p.columns))
	for i, column := range p.columns {
		literals[i] = "COALESCE(" + column.literal() + ", 'NULL')"
	}
	found, err := p.conn.Query(ctx,
		fmt.Sprintf("SELECT %s FROM %s LIMIT %d, 1", strings.Join(literals, ", "), p.between(lower, nil, "TRUE"), rows-1))
	switch {
	case err != nil || len(found) == 0:
		return nil, err
	case slices.Equal(found[0], lower):
		return nil, fault.Operator.Errorf("the server does not compare the column %s as it sorts it", p.columns[0].Name)
	}
	return found[0], nil
}

// between is the FROM clause, and all that follows, of the rows above one bound, up to and including another, that meet a
// condition.
func (p *pager) between(lower, upper bound, condition string) string {
	if lower != nil {
		condition += " AND " + p.compare(lower, true)
	}
	if upper != nil {
		condition += " AND " + p.compare(upper, false)
	}
	order := make([]string, len(p.columns))
	for i, column := range p.columns {
		if order[i] = column.term(); column.descending {
			order[i] += " DESC"
		}
	}
	return p.from + " WHERE " + condition + " ORDER BY " + strings.Join(order, ", ")
}

// compare selects the rows after a bound, or all others. It goes column by column, because the servers use no index for
// (a, b) > (1, 2).
func (p *pager) compare(to bound, after bool) string {
	condition := strconv.FormatBool(!after)
	for i, column := range slices.Backward(p.columns) {
		condition = fmt.Sprintf("(%s OR %s AND %s)", column.beyond(to[i], after != column.descending), equals(column.term(), to[i]), condition)
	}
	return condition
}

func equals(term, literal string) string {
	if literal == "NULL" {
		return term + " IS NULL"
	}
	return term + " = " + literal
}

// term is what the column is sorted and compared by.
func (c pagedColumn) term() string {
	if c.DataType == "set" {
		return "CAST(" + myconnect.Quote(c.Name) + " AS UNSIGNED)"
	}
	return myconnect.Quote(c.Name)
}

// beyond selects the values above or below a literal. NULL is the lowest.
func (c pagedColumn) beyond(literal string, above bool) string {
	condition := c.term() + " < " + literal
	switch {
	case literal == "NULL" && above:
		return c.term() + " IS NOT NULL"
	case literal == "NULL":
		return "FALSE"
	case c.DataType == "enum":
		condition = c.membersBeyond(numberOrZero(literal), above)
	case above:
		condition = c.term() + " > " + literal
	}
	if c.Nullable && !above {
		condition += " OR " + c.term() + " IS NULL"
	}
	return condition
}

// membersBeyond lists them, since the index of an enum serves only equality.
func (c pagedColumn) membersBeyond(member int64, above bool) string {
	var numbers []string
	for number := range int64(len(c.Members) + 1) {
		if number != member && number > member == above {
			numbers = append(numbers, strconv.FormatInt(number, 10))
		}
	}
	if len(numbers) == 0 {
		return "FALSE"
	}
	return c.term() + " IN (" + strings.Join(numbers, ", ") + ")"
}

// literal returns an expression that spells the column's value in ASCII, as a literal that compares as the column sorts.
func (c pagedColumn) literal() string {
	switch c.DataType {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "set":
		return "CONCAT(" + c.term() + ")"
	case "enum", "bit", "year":
		return "CONCAT(CAST(" + c.term() + " AS UNSIGNED))"
	case "float", "double":
		return "CONCAT(" + c.term() + " + 0e0)"
	case "date", "time", "datetime", "timestamp", "uuid", "inet4", "inet6":
		return "CONCAT('''', " + c.term() + ", '''')"
	default:
		return fmt.Sprintf("CONCAT('_', CHARSET(%s), ' X''', HEX(%[1]s), '''')", c.term())
	}
}

// storedBound is the Place of a change.Cursor.
type storedBound struct {
	Order uint32 `json:"order"`
	After bound  `json:"after"`
}

func (p *pager) place(after bound) string {
	if after == nil {
		return ""
	}
	text, _ := json.Marshal(storedBound{p.order, after}) // It holds nothing that could fail.
	return string(text)
}

var spelledLiteral = regexp.MustCompile(`^(NULL|[-+.\de]+|'[-:. \w]*'|_\w+ X'[\dA-F]*')$`)

// boundAt returns the start of the table for a place that is not one in this order, as after DDL on the key.
func (p *pager) boundAt(place string) bound {
	var stored storedBound
	if json.Unmarshal([]byte(place), &stored) != nil || stored.Order != p.order || len(stored.After) != len(p.columns) ||
		slices.ContainsFunc(stored.After, func(literal string) bool { return !spelledLiteral.MatchString(literal) }) {
		return nil
	}
	return stored.After
}
