package transform

import (
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// Class is a Java class that a config may name, and makes what stands in for it.
type Class[T any] struct {
	// Name is the class's full name, without $Key or $Value.
	Name string
	// Help is a sentence of Markdown for the reference page.
	Help string
	// Parted says that the name must be followed by $Key or $Value.
	Parted bool
	// KeepsTopic says that a transform never sends a record to another topic.
	KeepsTopic bool
	Effects    Effect
	New        func(Use) T
}

// Effect is a set of things that a transform may do, and that matter beyond its chain.
type Effect uint8

// The effects.
const (
	// NeedsEvents is for one that takes a change event apart, and so loses deletes or routes if the event is gone already.
	NeedsEvents Effect = 1 << iota
	// HidesDeletes is for one that may drop or disguise the records of a delete or a change of key.
	HidesDeletes
	// BaresText is for one that may make a whole key or value of one column's text.
	BaresText
)

// Names lists the ways to name the class in full.
func (c Class[T]) Names() []string {
	if c.Parted {
		return []string{Value: c.Name + "$Value", Key: c.Name + "$Key"}
	}
	return []string{c.Name}
}

// Registry lists the classes of one kind.
type Registry[T any] []Class[T]

// Names lists the full names of all classes.
func (r Registry[T]) Names() (names []string) {
	for _, class := range r {
		names = append(names, class.Names()...)
	}
	return names
}

// Having returns the names of a config's transforms whose classes have an effect.
func (r Registry[T]) Having(effect Effect, values config.Values) []string {
	return slices.DeleteFunc(config.Split(values["transforms"], ","), func(alias string) bool {
		class, _, _ := r.lookup(strings.TrimSpace(values["transforms."+alias+".type"]))
		return class.Effects&effect == 0
	})
}

// lookup finds a class by its full name or, as Connect does, by one without the package.
func (r Registry[T]) lookup(name string) (Class[T], Part, bool) {
	for _, class := range r {
		part := slices.IndexFunc(class.Names(), func(full string) bool { return name == full || name == simpleName(full) })
		if part >= 0 {
			return class, Part(part), true
		}
	}
	return Class[T]{}, 0, false
}

func simpleName(class string) string { return class[strings.LastIndex(class, ".")+1:] }
