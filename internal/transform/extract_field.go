package transform

import (
	"errors"
	"regexp"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

type extractField struct {
	editor
	path []string
}

func (x *extractField) Properties() config.Group {
	var field string
	var nested bool
	finish := func(report *config.Report) {
		if x.path = []string{field}; !nested {
			return
		}
		var err error
		if x.path, err = parsePath(field); err != nil {
			report.Reject("field", "field is not a path: %v", err)
		}
	}
	return x.withDefaultsOption(finish, config.Property{
		Name: "field", Required: true, Value: config.Text.Into(&field), Help: "The field to keep.",
	}, config.Property{
		Name: "field.syntax.version", Default: "V1",
		Value: config.Named(config.As("V1", false), config.As("V2", true)).Into(&nested),
		Help:  "With `V2`, dots lead into nested structs, and backticks enclose a name that has dots.",
	})
}

// parsePath reads names that are separated by dots. Between backticks a name may hold dots, and also a backtick
// before a dot if a backslash comes first.
func parsePath(rest string) ([]string, error) {
	var path []string
	for more := true; more; {
		var name string
		if quoted, isQuoted := strings.CutPrefix(rest, "`"); !isQuoted {
			name, rest, more = strings.Cut(rest, ".")
		} else if match := quotedName.FindStringSubmatch(quoted); match != nil {
			name, rest, more = strings.ReplaceAll(match[1], "\\`.", "`."), quoted[len(match[0]):], match[2] != ""
		} else {
			return nil, errors.New("a backtick is not closed")
		}
		path = append(path, name)
	}
	return path, nil
}

var quotedName = regexp.MustCompile("(?s)^(|.*?[^\\\\])`(\\.|$)")

func (x *extractField) Apply(shape plan.Shape) ([]plan.Shape, error) {
	if x.Part.Of(shape).Schema == nil {
		return Unchanged(shape)
	}
	parent, err := x.open(shape)
	if err != nil {
		return nil, err
	}
	return x.follow(shape, parent, x.path)
}

func (x *extractField) follow(shape plan.Shape, parent structure, path []string) ([]plan.Shape, error) {
	field, err := parent.field(path[0])
	if err != nil {
		return nil, err
	}
	return parent.givenObject(field, func(field plan.Node) ([]plan.Shape, error) {
		switch {
		case len(path) > 1:
			return x.follow(shape, structure{field, x.membersOf(field), parent.schemaless}, path[1:])
		case field.Schema.Name == plan.UnknownName:
			return x.Part.With(shape, plan.Node{}), nil
		default:
			return x.Part.With(shape, field), nil
		}
	})
}
