package connector

import (
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/transform"
)

const referenceOpening = `# Property reference

Each property is honoured, accepted without effect, or refused. One that is refused may still be empty or hold its
default. A name that is not listed draws a warning. A part of a name in angle brackets stands for any text.
[Configuration](configuration.md) describes the files, secrets and regular expressions.

This page is the output of ` + "`rowtide reference`" + `.
`

// Reference describes every property in Markdown: those of each class, then the worker's. The caller passes the
// same declarations as to NewDefaults.
func Reference(others ...config.Group) string {
	var page strings.Builder
	page.WriteString(referenceOpening)
	for _, class := range classes {
		page.WriteString("\n## " + class.Name + "\n" + class.Properties().Reference())
	}
	page.WriteString(transform.Reference(transformClasses))
	page.WriteString(converterReference())
	page.WriteString("\n## Worker\n" + append(WorkerProperties(), others...).Reference())
	return page.String()
}
