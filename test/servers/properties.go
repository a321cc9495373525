package servers

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// Properties are the settings of a server or a connector.
type Properties map[string]string

// With returns a copy in which overrides take precedence.
func (p Properties) With(overrides Properties) Properties {
	merged := make(Properties, len(p)+len(overrides))
	maps.Copy(merged, p)
	maps.Copy(merged, overrides)
	return merged
}

// Without returns a copy that lacks the named properties.
func (p Properties) Without(names ...string) Properties {
	rest := maps.Clone(p)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}

// write saves a Java properties file.
func (p Properties) write(path string) error {
	escaper := strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "%s=%s\n", name, escaper.Replace(p[name]))
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}
