package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Apply parses a config into the settings that the declarations are bound to, and reports every problem at once.
// The settings are fit for use only if there is none.
func (d Declarations) Apply(values Values, providers Providers) Report {
	a := application{values: values, providers: providers, members: map[*Property][]member{}, index: d.index()}
	a.sort()
	var sound []Group
	for _, group := range d {
		before := len(a.Problems)
		for i := range group.Properties {
			a.apply(&group.Properties[i])
		}
		if len(a.Problems) == before && group.Finish != nil {
			sound = append(sound, group)
		}
	}
	for _, group := range sound {
		group.Finish(&a.Report)
	}
	return a.Report
}

// application is the state of one Apply.
type application struct {
	Report
	values    Values
	providers Providers
	index     index
	members   map[*Property][]member
}

// member is a name in a config, with the parts of it that its property's placeholders stand for.
type member struct {
	name  string
	parts []string
}

// sort assigns each name that has a value to its property.
func (a *application) sort() {
	for _, name := range slices.Sorted(maps.Keys(a.values)) {
		property, parts := a.index.find(strings.TrimSpace(name))
		switch {
		case property == nil:
			a.warnUnknown(name)
		case property.Value.status == ignoredHere:
		case property.Value.takesEmpty || strings.TrimSpace(a.values[name]) != "":
			a.members[property] = append(a.members[property], member{name, parts})
		}
	}
}

func (a *application) warnUnknown(name string) {
	if isComment(name) {
		return
	}
	// The search is slow, and a file with this many warnings is not a matter of typing.
	const mostSuggestions = 50
	var suggestion string
	if len(a.Warnings) < mostSuggestions {
		if nearest := a.index.nearest(name); nearest != "" {
			suggestion = "; the nearest is " + nearest
		}
	}
	a.Warn("%s is not a known property and is ignored%s", shown(name), suggestion)
}

func (a *application) apply(property *Property) {
	members := a.members[property]
	switch {
	case property.isFamily():
		for _, member := range members {
			a.store(property, member, member.name)
		}
	case len(members) > 0:
		chosen := a.choose(property, members)
		if rivals := a.members[a.index.exact[property.Excludes]]; len(rivals) > 0 {
			a.Reject(property.Name, "%s and %s cannot both be set; keep one", chosen.name, rivals[0].name)
		}
		a.store(property, chosen, property.Name)
	case property.Required:
		a.Reject(property.Name, "%s is required: %s", property.Name, lowerFirst(property.Help))
	case property.Default != "" && property.Value.status != refused:
		if err := property.Value.store(nil, property.Default); err != nil {
			a.Reject(property.Name, "the default of %s is unusable: %v", property.Name, err)
		}
	}
}

// choose picks among a property's names. Today's wins, as in Debezium, where configs often keep both.
func (a *application) choose(property *Property, members []member) member {
	chosen := members[max(0, slices.IndexFunc(members, func(m member) bool { return m.name == property.Name }))]
	for _, other := range members {
		if a.values[other.name] != a.values[chosen.name] {
			a.Warn("%s is ignored, because %s is the same property and has another value", other.name, chosen.name)
		}
	}
	return chosen
}

// store parses one value. A problem is filed under the name given, and its message has the name as it was written.
func (a *application) store(property *Property, member member, filedUnder string) {
	written, name := a.values[member.name], shown(member.name)
	text, err := a.providers.Resolve(written, &a.Secrets)
	if err != nil {
		a.Reject(filedUnder, "%s cannot be resolved: %v", name, err)
		return
	}
	resolved := text != written
	if property.Value.kind != TypePassword {
		text = strings.TrimSpace(text)
	}
	if text == "" && !property.Value.takesEmpty {
		text = property.Default
	}
	switch {
	case text == "" && property.Required:
		a.Reject(filedUnder, "%s is required, and its reference resolves to nothing", name)
		return
	case text == "" && !property.Value.takesEmpty:
		return
	case property.Value.status == refused && strings.EqualFold(text, property.Default):
		return
	}

	if isList := property.Value.kind == TypeList || strings.HasSuffix(name, ".list"); isList && quotedItems.MatchString(text) {
		a.Reject(filedUnder, "%s is in quotes, which would count as part of its items; remove them", name)
		return
	}
	for _, exception := range property.Value.unheeded {
		if containsFold(exception.values, text) {
			a.Warn("%s=%s has no effect: %s", name, written, exception.reason)
		}
	}
	err = property.Value.store(member.parts, text)
	if invalid, found := errors.AsType[parseError](err); found {
		a.Reject(filedUnder, "%s", complaint(property, name, written, resolved, invalid.error))
	} else if errors.Is(err, errRefused) {
		a.Reject(filedUnder, "%s is not supported. %s", name, property.Help)
	} else if err != nil {
		a.Reject(filedUnder, "%s: %v", name, err)
	}
}

// quotedItems finds a shell's habit in a list. An exclude list written so would exclude nothing.
var quotedItems = regexp.MustCompile(`^(?:(?:"[^"]*"|'[^']*')(?:\s*,\s*|$))+$`)

// complaint explains an invalid value. The parser's detail may quote any piece of the text, so it is left out where
// that is secret.
func complaint(property *Property, name, written string, resolved bool, detail error) string {
	masked := property.masked(name, written)
	message := fmt.Sprintf("%s cannot be %q", name, clip(masked))
	if property.hides(name) {
		message = name + " is invalid"
	} else if !resolved && masked == written && !errors.Is(detail, ErrInvalid) {
		message += ": " + clip(detail.Error())
	}
	return message + "; it must be " + cmp.Or(property.Value.allowed, "something else")
}

func lowerFirst(sentence string) string {
	first, size := utf8.DecodeRuneInString(sentence)
	return string(unicode.ToLower(first)) + sentence[size:]
}
