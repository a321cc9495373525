package transform

import (
	"fmt"
	"strings"

	"github.com/rowtide/rowtide/internal/plan"
)

// structure is a struct that is being edited.
type structure struct {
	plan.Node
	// members are its fields as Connect's Struct.get would give them, in a slice of their own.
	members []plan.Member
	// schemaless says that it is a document that came with no schema, in which any field may be missing.
	schemaless bool
}

// field fails if a schema has no such field.
func (s structure) field(name string) (plan.Node, error) {
	if index := plan.IndexOf(s.members, name); index >= 0 {
		return s.members[index].Node, nil
	}
	if s.schemaless {
		return untyped, nil
	}
	names := make([]string, len(s.members))
	for i, member := range s.members {
		names[i] = member.Name
	}
	return plan.Node{}, fmt.Errorf("there is no field %s, only %.300s", name, strings.Join(names, ", "))
}

// basics returns what Connect's transforms carry over into a schema that they rebuild.
func (s structure) basics() plan.Schema {
	like := *s.Schema
	like.Optional, like.Default = s.schemaless, nil
	return like
}

// rebuilt returns a struct of other members. Of two with one name, a schemaless record keeps the later.
func (s structure) rebuilt(like plan.Schema, members []plan.Member) (plan.Node, error) {
	var distinct []plan.Member
	places := map[string]int{}
	for _, member := range members {
		switch place, taken := places[member.Name]; {
		case !taken:
			places[member.Name], distinct = len(distinct), append(distinct, member)
		case s.schemaless:
			distinct[place] = member
		default:
			return plan.Node{}, fmt.Errorf("there would be two fields named %s", member.Name)
		}
	}
	return plan.NewStruct(like, distinct...), nil
}
