package plan

import (
	"slices"

	"github.com/rowtide/rowtide/internal/change"
)

// Node is an expression and the schema of its result. The zero Node is no data at all, such as a tombstone's value.
type Node struct {
	Schema *Schema
	Expr   Expr
}

// Member is a named Node: a field of a struct, or a header.
type Member struct {
	Name string
	Node
}

// IndexOf returns the place of the first member of a name, or -1.
func IndexOf(members []Member, name string) int {
	return slices.IndexFunc(members, func(member Member) bool { return member.Name == name })
}

// NewStruct returns a struct of the members. Its name and other attributes come from like.
func NewStruct(like Schema, members ...Member) Node {
	like.Type, like.Fields = Struct, make([]Field, len(members))
	record := make(Record, len(members))
	for i, member := range members {
		like.Fields[i], record[i] = Field{member.Name, member.Schema}, member.Expr
	}
	return Node{&like, record}
}

// Field returns the named field of a struct. It is null wherever the struct is.
func (n Node) Field(name string) (Node, bool) {
	if n.Schema == nil {
		return Node{}, false
	}
	index := slices.IndexFunc(n.Schema.Fields, func(field Field) bool { return field.Name == name })
	if index < 0 {
		return Node{}, false
	}
	return Node{n.Schema.Fields[index].Schema, project(n.Expr, index)}, true
}

// At returns the Field at the end of a path, or the zero Node if there is none.
func (n Node) At(path ...string) Node {
	for _, name := range path {
		n, _ = n.Field(name)
	}
	return n
}

// Members returns each Field of a struct, in a new slice.
func (n Node) Members() []Member {
	members := make([]Member, len(n.Schema.Fields))
	for i, field := range n.Schema.Fields {
		members[i] = Member{field.Name, Node{field.Schema, project(n.Expr, i)}}
	}
	return members
}

// Rebuild returns a struct as NewStruct does, but one that is null wherever n is.
func (n Node) Rebuild(like Schema, members ...Member) Node {
	rebuilt := NewStruct(like, members...)
	rebuilt.Expr = n.IfPresent(rebuilt.Expr, Null)
	return rebuilt
}

// IfPresent returns an expression that is one thing where n has a value, and another where it has none.
func (n Node) IfPresent(then, otherwise Expr) Expr {
	on := Presence(n.Expr)
	switch value, constant := Constant(on); {
	case !constant:
		return Case{On: on, Present: then, Null: otherwise, Unchanged: otherwise, Absent: otherwise}
	case value.State == change.Present:
		return then
	default:
		return otherwise
	}
}

// IsNull returns a boolean, which is a Const if planning can tell.
func (n Node) IsNull() Expr { return n.IfPresent(Const(change.Bool(false)), Const(change.Bool(true))) }

// OrDefault puts the schema's default in place of null. A Native stays one, so a database sink still gets the null.
func (n Node) OrDefault() Node {
	if n.Schema == nil || n.Schema.Default == nil || !n.Schema.Optional {
		return n
	}
	native, isNative := n.Expr.(Native)
	if !isNative {
		return Node{n.Schema, n.IfPresent(n.Expr, n.Schema.Default)}
	}
	native.Shown = n.IfPresent(native.Shown, n.Schema.Default)
	return Node{n.Schema, native}
}

// Presence returns a scalar that is present just where an expression of any type is.
func Presence(expr Expr) Expr {
	switch expr := expr.(type) {
	case Record:
		return Const(change.Bool(true))
	case Each:
		return expr.Of
	case Native:
		return Presence(expr.Shown)
	case Case:
		return expr.mapBranches(Presence)
	default:
		return expr
	}
}

func project(expr Expr, field int) Expr {
	switch expr := expr.(type) {
	case Record:
		return expr[field]
	case Native:
		return project(expr.Shown, field)
	case Case:
		return expr.mapBranches(func(branch Expr) Expr { return project(branch, field) })
	default:
		return Null
	}
}

func (c Case) mapBranches(f func(Expr) Expr) Case {
	return Case{On: c.On, Present: f(c.Present), Null: f(c.Null), Unchanged: f(c.Unchanged), Absent: f(c.Absent)}
}
