package transform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// longestList bounds the transforms, and the predicates, of one config.
const longestList = 200

// Properties declares a config's transforms and predicates, which fill the chain. What there is to declare depends
// on the classes that the config names. With no config, it declares what holds for any.
func (c *Chain) Properties(transforms Registry[Transformer], values config.Values) config.Declarations {
	return c.properties(transforms, values, false)
}

// PropertiesAfterKafka is Properties for a chain whose records are read from topics.
func (c *Chain) PropertiesAfterKafka(transforms Registry[Transformer], values config.Values) config.Declarations {
	return c.properties(transforms, values, true)
}

func (c *Chain) properties(transforms Registry[Transformer], values config.Values, afterKafka bool) config.Declarations {
	steps := list[Transformer]{property: "transforms", noun: "transform", classes: transforms, values: values}
	tests := list[Predicate]{property: "predicates", noun: "predicate", classes: Predicates, values: values}
	declarations := config.Declarations{steps.properties(), tests.properties()}

	predicates := map[string]Predicate{}
	for _, alias := range tests.aliases() {
		class, use, group := tests.entry(alias)
		if class.New != nil {
			predicates[alias] = class.New(use)
			group = withOptions(group, tests.prefix(alias), predicates[alias].Properties())
		}
		declarations = append(declarations, group)
	}
	*c = nil
	for _, alias := range steps.aliases() {
		class, use, group := steps.entry(alias)
		if class.New != nil {
			use.AfterKafka = afterKafka
			next := &link{Use: use, transformer: class.New(use), keepsTopic: class.KeepsTopic}
			*c = append(*c, next)
			group = withOptions(group, steps.prefix(alias), next.transformer.Properties())
			declarations = append(declarations, withOptions(config.Group{Title: group.Title}, steps.prefix(alias),
				next.conditionProperties(tests.aliases(), predicates)))
		}
		declarations = append(declarations, group)
	}
	return declarations
}

func (l *link) conditionProperties(listed []string, predicates map[string]Predicate) config.Group {
	var alias string
	return config.Group{Properties: []config.Property{{
		Name: "predicate", Value: config.Text.Into(&alias),
		Help: "Applies the transform only to the records that this predicate holds for.",
	}, {
		Name: "negate", Default: "false", Value: config.Bool.Into(&l.negate),
		Help: "Applies it to the other records instead.",
	}}, Finish: func(report *config.Report) {
		switch l.predicate = predicates[alias]; {
		case alias == "" && l.negate:
			report.Reject("negate", "negate is set, but the transform has no predicate; give it one")
		case alias != "" && !slices.Contains(listed, alias):
			report.Reject("predicate", "predicate names %.100q, which predicates does not list", alias)
		}
	}}
}

// list is the part of a config that starts with "transforms" or with "predicates".
type list[T any] struct {
	property, noun string
	classes        Registry[T]
	values         config.Values
}

func (l list[T]) prefix(alias string) string { return l.property + "." + alias + "." }

func (l list[T]) aliases() []string {
	aliases := config.Split(l.values[l.property], ",")
	if checkAliases(aliases) != nil {
		return nil
	}
	return aliases
}

func checkAliases(aliases []string) error {
	if len(aliases) > longestList {
		return fmt.Errorf("it has more than %d names", longestList)
	}
	for i, alias := range aliases {
		if slices.Contains(aliases[:i], alias) {
			return fmt.Errorf("%s comes twice", alias)
		}
		if strings.ContainsAny(alias, "<${") {
			return config.ErrInvalid
		}
	}
	return nil
}

func (l list[T]) properties() config.Group {
	const allowed = "different names, separated by commas"
	names := config.NewParser(config.TypeList, allowed, func(text string) ([]string, error) {
		if text != strings.TrimSpace(l.values[l.property]) {
			return nil, config.ErrInvalid // A secret reference, which would hide what there is to declare.
		}
		return nil, checkAliases(config.Split(text, ","))
	})
	group := config.Group{Title: "Transforms", Properties: []config.Property{{
		Name: l.property, Value: names.Checked(),
		Help: fmt.Sprintf("The names of the [%ss](transforms.md). `%stype` gives each its class.", l.noun, l.prefix("<name>")),
	}}}
	unlisted := fmt.Sprintf("It concerns a %s that `%s` does not list.", l.noun, l.property)
	if l.values == nil {
		group.Properties = append(group.Properties, config.NoEffect(l.property+".<setting>", config.Text, unlisted))
	}
	// These are declared one by one, so that a misspelled option of a listed name is still unknown.
	aliases := l.aliases()
	var idle []string
	for _, name := range slices.Sorted(maps.Keys(l.values)) {
		under := func(alias string) bool { return strings.HasPrefix(name, l.prefix(alias)) }
		if strings.HasPrefix(name, l.property+".") && !slices.ContainsFunc(aliases, under) {
			group.Properties = append(group.Properties, config.NoEffect(name, config.Text, unlisted))
			if alias, typed := strings.CutSuffix(strings.TrimPrefix(name, l.property+"."), ".type"); typed && !strings.Contains(alias, ".") {
				idle = append(idle, alias)
			}
		}
	}
	group.Finish = func(report *config.Report) {
		for _, alias := range idle {
			report.Warn("%s %s has no effect, because %s does not list it", l.noun, alias, l.property)
		}
	}
	return group
}

// entry declares what every listed name has. The class is zero if it is unknown, which the group then reports.
func (l list[T]) entry(alias string) (Class[T], Use, config.Group) {
	prefix := l.prefix(alias)
	written := strings.TrimSpace(l.values[prefix+"type"])
	class, part, found := l.classes.lookup(written)
	group := config.Group{Title: l.noun + " " + alias, Properties: []config.Property{{
		Name: prefix + "type", Required: true, Value: config.Class.Checked(), Help: "The class of the " + l.noun + ".",
	}, config.NoEffect(prefix+"plugin.version", config.Text, "There is one version, and it is built in.")}}
	if !found {
		group.Properties = append(group.Properties, config.NoEffect(prefix+"<option>", config.Text, ""))
		group.Finish = func(report *config.Report) {
			report.Reject(prefix+"type", "%stype cannot be %.200q; %s", prefix, written, l.remedy(written))
		}
	}
	return class, Use{Label: group.Title, Part: part}, group
}

func (l list[T]) remedy(unknown string) string {
	if _, _, found := l.classes.lookup(unknown + "$Value"); found {
		return "add $Key or $Value to it, and mind that a shell does not take that for a variable"
	}
	var names []string
	for _, class := range l.classes {
		names = append(names, simpleName(class.Name))
	}
	return "Rowtide cannot load Java classes, and has these: " + strings.Join(names, ", ")
}

// withOptions adds properties that were declared without their prefix to a group.
func withOptions(group config.Group, prefix string, options config.Group) config.Group {
	for _, option := range options.Properties {
		option.Name, option.OldNames = prefix+option.Name, slices.Clone(option.OldNames)
		for i, name := range option.OldNames {
			option.OldNames[i] = prefix + name
		}
		if option.Excludes != "" {
			option.Excludes = prefix + option.Excludes
		}
		group.Properties = append(group.Properties, option)
	}
	if options.Finish == nil {
		return group
	}
	group.Finish = func(report *config.Report) {
		var own config.Report
		options.Finish(&own)
		for _, problem := range own.Problems {
			if strings.HasPrefix(problem.Message, problem.Property+" ") {
				report.Reject(prefix+problem.Property, "%s%s", prefix, problem.Message)
			} else {
				report.Reject(prefix+problem.Property, "%s%s: %s", prefix, problem.Property, problem.Message)
			}
		}
		for _, warning := range own.Warnings {
			report.Warn("%s: %s", group.Title, warning)
		}
	}
	return group
}
