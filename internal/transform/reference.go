package transform

import (
	"fmt"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// Reference describes the options of some transforms, and of the predicates, in Markdown.
func Reference(transforms Registry[Transformer]) string {
	var page strings.Builder
	page.WriteString("\n## Transforms\n\nEach option follows `transforms.<name>.`, and any transform takes `predicate` and `negate`.\n")
	for _, class := range transforms {
		page.WriteString(class.reference(class.New(Use{}).Properties()))
	}
	page.WriteString("\n## Predicates\n\nEach option follows `predicates.<name>.`.\n")
	for _, class := range Predicates {
		page.WriteString(class.reference(class.New(Use{}).Properties()))
	}
	return page.String()
}

func (c Class[T]) reference(options config.Group) string {
	name := "`" + c.Name + "`"
	if c.Parted {
		name += ", with `$Key` or `$Value`"
	}
	options.Title = "Options"
	tables := strings.NewReplacer("\n### Options\n", "", "\n### ", "\n#### ").Replace(config.Declarations{options}.Reference())
	return fmt.Sprintf("\n### %s\n\n%s. %s\n%s", simpleName(c.Name), name, c.Help, tables)
}
