package config

import (
	"fmt"
	"strings"
)

// Reference describes the properties in Markdown, under third-level headings: those that are honoured by group, then
// those without effect, then those that are refused.
func (d Declarations) Reference() string {
	var titles []string
	rows := map[string][]string{}
	for wanted, heading := range [...]string{withoutEffect: "Accepted without effect", refused: "Refused"} {
		for title, property := range d.all() {
			if property.Value.status != status(wanted) {
				continue
			}
			if heading != "" {
				title = heading
			}
			if rows[title] == nil {
				titles = append(titles, title)
			}
			rows[title] = append(rows[title], property.row())
		}
	}
	var page strings.Builder
	for _, title := range titles {
		fmt.Fprintf(&page, "\n### %s\n\n| Property | Default | Description |\n|---|---|---|\n%s",
			title, strings.Join(rows[title], ""))
	}
	return page.String()
}

func (p *Property) row() string {
	var fallback string
	if p.Required {
		fallback = "required"
	} else if p.Default != "" {
		fallback = code(p.Default)
	}
	sentences := []string{p.Help}
	if p.Value.status == honoured && p.Value.kind != TypeBoolean {
		if len(p.Value.choices) > 0 {
			sentences = append(sentences, "Values: "+codeAlternatives(p.Value.choices)+".")
		} else if p.Value.allowed != "" {
			sentences = append(sentences, "Takes "+p.Value.allowed+".")
		}
	}
	for _, exception := range p.Value.refusals {
		sentences = append(sentences, "Refuses "+codeAlternatives(exception.values)+": "+exception.reason+".")
	}
	for _, exception := range p.Value.unheeded {
		sentences = append(sentences, "Warns about "+codeAlternatives(exception.values)+": "+exception.reason+".")
	}
	if p.Excludes != "" {
		sentences = append(sentences, "Cannot be set together with "+code(p.Excludes)+".")
	}
	if len(p.OldNames) > 0 {
		sentences = append(sentences, "Also read as "+codeAlternatives(p.OldNames)+".")
	}
	description := strings.ReplaceAll(strings.Join(sentences, " "), "|", `\|`)
	return fmt.Sprintf("| %s | %s | %s |\n", code(p.Name), fallback, description)
}

func code(text string) string { return "`" + text + "`" }

func codeAlternatives(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = code(name)
	}
	return alternatives(quoted)
}
