package row

import (
	"strings"
	"testing"
)

func TestAnInvalidConfigNamesItsProperty(t *testing.T) {
	for _, property := range []string{
		"delete.enabled=true",
		"collection.name.format=${table}",
		"collection.name.format=a..b",
		"collection.name.format=a.b.c.d",
		`collection.name.format="a`,
		"collection.naming.strategy=com.example.Naming",
		"column.naming.strategy=com.example.Naming",
	} {
		name, _, _ := strings.Cut(property, "=")
		if problems := apply(&Settings{}, property).Problems; len(problems) != 1 || problems[0].Property != name {
			t.Errorf("%s: got %v", property, problems)
		}
	}
}

func FuzzNameFormat(f *testing.F) {
	f.Add("report.${topic}_${source.table}")
	f.Add("`a.b`.\"c\"\"\"")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseFormat(text)
		if text == "" || strings.Contains(text, "${") {
			return
		}
		format, err := parseFormat(`s."` + strings.ReplaceAll(text, `"`, `""`) + `"`)
		if err != nil {
			t.Fatal(err)
		}
		if name, err := format.expand("", nil); name != [mostParts]string{"", "s", text} {
			t.Errorf("the quoted name came back as %q, %v", name, err)
		}
	})
}
