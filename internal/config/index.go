package config

import (
	"regexp"
	"strings"
	"sync"
)

var placeholder = regexp.MustCompile(`<[a-z]+>`)

// index finds the property that a name belongs to.
type index struct {
	exact    map[string]*Property
	families []family
}

type family struct {
	// start is what precedes the first placeholder. It spares most configs the compiling of members.
	start    string
	members  func() *regexp.Regexp
	property *Property
}

func familyOf(property *Property) family {
	start, _, _ := strings.Cut(property.Name, "<")
	return family{start: start, property: property, members: sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?s)^" + placeholder.ReplaceAllLiteralString(regexp.QuoteMeta(property.Name), "(.+?)") + "$")
	})}
}

func (d Declarations) index() index {
	found := index{exact: map[string]*Property{}}
	for _, property := range d.all() {
		if property.isFamily() {
			found.families = append(found.families, familyOf(property))
			continue
		}
		found.exact[property.Name] = property
		for _, name := range property.OldNames {
			found.exact[name] = property
		}
	}
	return found
}

// find returns a name's property, or nil, and the parts of the name that its placeholders stand for.
func (x index) find(name string) (*Property, []string) {
	if property, found := x.exact[name]; found {
		return property, nil
	}
	for _, family := range x.families {
		if !strings.HasPrefix(name, family.start) {
			continue
		}
		if match := family.members().FindStringSubmatch(name); match != nil {
			return family.property, match[1:]
		}
	}
	return nil, nil
}
