package transform

import (
	"slices"
	"strings"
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
	New        func(Use) T
}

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
