package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/pattern"
)

const (
	fileProvider        = "org.apache.kafka.common.config.provider.FileConfigProvider"
	directoryProvider   = "org.apache.kafka.common.config.provider.DirectoryConfigProvider"
	environmentProvider = "org.apache.kafka.common.config.provider.EnvVarConfigProvider"
)

// reference matches ${provider:key} and ${provider:path:key}.
var reference = regexp.MustCompile(`\$\{([\w.-]+):(?:([^}]*?):)?([^}]*)\}`)

// HasReference reports whether a value refers to a secret.
func HasReference(text string) bool { return reference.MatchString(text) }

// Providers resolve secret references. The zero Providers resolves none: whoever can submit a config must not be
// able to read the worker's files or environment unless the worker file says so.
type Providers struct {
	enabled  []string
	settings map[string]provider
}

type provider struct {
	class        string
	allowedPaths []string     // Empty allows all.
	allowedNames pattern.List // Empty allows all.
}

// AllProviders resolves env, file and directory references without limit. It suits a config whose author also runs
// the process.
func AllProviders() Providers {
	return Providers{enabled: []string{"env", "file", "directory"}, settings: map[string]provider{
		"env": {class: environmentProvider}, "file": {class: fileProvider}, "directory": {class: directoryProvider},
	}}
}

// Properties declares the worker's properties that enable providers.
func (p *Providers) Properties() Group {
	return Group{Title: "Secret references", Finish: p.check, Properties: []Property{{
		Name: "config.providers", Value: List.Into(&p.enabled),
		Help: "The names of the providers that references such as `${file:/path:key}` may use.",
	}, {
		Name:  "config.providers.<name>.class",
		Value: providerField(p, Class, func(into *provider, class string) { into.class = class }),
		Help: "Kafka's `FileConfigProvider`, `DirectoryConfigProvider` or `EnvVarConfigProvider`, with the package " +
			"`org.apache.kafka.common.config.provider`. A reference to a provider of any other class is refused.",
	}, {
		Name:  "config.providers.<name>.param.allowed.paths",
		Value: providerField(p, List, func(into *provider, paths []string) { into.allowedPaths = paths }),
		Help:  "The only files and folders that a file or directory provider may read.",
	}, {
		Name:  "config.providers.<name>.param.allowlist.pattern",
		Value: providerField(p, Regex, func(into *provider, names pattern.List) { into.allowedNames = names }),
		Help:  "The only variables that an environment provider may read.",
	}}}
}

func providerField[T any](p *Providers, parser Parser[T], set func(*provider, T)) Value {
	return parser.Each(func(parts []string, value T) error {
		if p.settings == nil {
			p.settings = map[string]provider{}
		}
		settings := p.settings[parts[0]]
		set(&settings, value)
		p.settings[parts[0]] = settings
		return nil
	})
}

func (p *Providers) check(report *Report) {
	for _, name := range p.enabled {
		if p.settings[name].class == "" {
			report.Warn("config.providers lists %s, which is off until config.providers.%[1]s.class is set", name)
		}
	}
}

// Resolve replaces the references in a value, and notes what they stood for. One that stands where a URL has its
// password is percent-encoded.
func (p Providers) Resolve(text string, secrets *Secrets) (string, error) {
	// Each may stand for a whole file.
	const mostReferences = 100
	var resolved string
	for {
		parts := reference.FindStringSubmatch(text)
		if parts == nil {
			return resolved + text, nil
		}
		if len(*secrets) >= mostReferences {
			return "", fmt.Errorf("a config may hold at most %d references", mostReferences)
		}
		value, err := p.lookUp(parts[1], parts[2], parts[3])
		if err != nil {
			return "", err
		}
		secrets.Add(value, parts[0])
		before, after, _ := strings.Cut(text, parts[0])
		if resolved += before; beforeURLPassword.MatchString(resolved) {
			value = escapeInURL(value)
		}
		resolved, text = resolved+value, after
	}
}

func (p Providers) lookUp(name, path, key string) (string, error) {
	settings := p.settings[name]
	if !slices.Contains(p.enabled, name) || settings.class == "" {
		return "", fmt.Errorf("the provider %s is not enabled; in the worker file, add it to config.providers "+
			"and set config.providers.%[1]s.class%s", name, usualClass(name))
	}
	switch settings.class {
	case fileProvider:
		return settings.fromProperties(path, key)
	case directoryProvider:
		return settings.fromDirectory(path, key)
	case environmentProvider:
		return settings.fromEnvironment(key)
	}
	return "", fmt.Errorf("the provider %s is of the Java class %s, which Rowtide cannot load; use %s",
		name, settings.class, alternatives([]string{fileProvider, directoryProvider, environmentProvider}))
}

func usualClass(name string) string {
	usual := map[string]string{"file": fileProvider, "directory": directoryProvider, "env": environmentProvider}
	if class, found := usual[name]; found {
		return "=" + class
	}
	return ""
}

func (p provider) fromEnvironment(name string) (string, error) {
	if allowed, _ := (pattern.Filter{Include: p.allowedNames}).Allows(name); !allowed {
		return "", fmt.Errorf("the variable %s does not match the provider's allowlist.pattern", name)
	}
	value, found := os.LookupEnv(name)
	if !found {
		return "", fmt.Errorf("the variable %s is not set in Rowtide's environment", name)
	}
	return value, nil
}

func (p provider) fromProperties(path, key string) (string, error) {
	data, err := p.read(path)
	if err != nil {
		return "", err
	}
	values, _, err := parseProperties(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	value, found := values[key]
	if !found {
		return "", fmt.Errorf("%s has no property %s", path, key)
	}
	return value, nil
}

func (p provider) fromDirectory(directory, name string) (string, error) {
	if directory == "" || filepath.Base(name) != name {
		return "", errors.New("a directory reference is a folder, a colon and the name of a file directly in it")
	}
	data, err := p.read(filepath.Join(directory, name))
	return string(data), err
}

// read returns a file's contents if it is allowed. A refusal does not tell whether the file exists.
func (p provider) read(path string) ([]byte, error) {
	actual, err := realPath(path)
	if len(p.allowedPaths) > 0 && (err != nil || !p.allows(actual)) {
		return nil, fmt.Errorf("%s is not a file within the provider's allowed.paths", path)
	}
	if err != nil {
		return nil, err
	}
	return ReadRegularFile(actual)
}

func (p provider) allows(path string) bool {
	return slices.ContainsFunc(p.allowedPaths, func(allowed string) bool {
		root, err := realPath(allowed)
		const separator = string(filepath.Separator)
		return err == nil && strings.HasPrefix(path+separator, strings.TrimSuffix(root, separator)+separator)
	})
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
