package connector

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

const kafkaScheme = "kafka"

// urlReader returns the config that a source's URL stands for, all but the class and the name.
type urlReader func(address *url.URL, parameters config.Values) config.Values

var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]+:`) // A single letter is a drive.

// IsURL tells a URL from a file's path.
func IsURL(text string) bool { return schemeOf(text) != "" || strings.HasPrefix(text, "${") }

func schemeOf(text string) string {
	return strings.ToLower(strings.TrimSuffix(schemePattern.FindString(text), ":"))
}

// classOfURL finds the class for a URL's scheme. Its error quotes no more of the URL than that.
func classOfURL(address string, wanted Type) (Class, error) {
	scheme := schemeOf(address)
	var supported []string
	for _, class := range classes {
		if class.Type != wanted {
			continue
		}
		if slices.Contains(class.schemes, scheme) {
			return class, nil
		}
		supported = append(supported, class.schemes...)
	}
	return Class{}, fmt.Errorf("a %s cannot be a URL of the scheme %q yet; the databases that work are %s",
		wanted, scheme, strings.Join(supported, ", "))
}

// valuesOfURL returns the config of a source that captures every table at a URL.
func valuesOfURL(address string) (config.Values, error) {
	class, err := classOfURL(address, Source)
	if err != nil {
		return nil, err
	}
	// A parser's error would quote the password, and so would a later one about what was mistaken for a path.
	malformed := errors.New("the source's URL is malformed; percent-encode any of / ? # @ % in its login and its parameters")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Opaque != "" || strings.Contains(address, "#") || strings.Contains(parsed.EscapedPath(), "@") ||
		parsed.Path == "" && strings.Contains(parsed.RawQuery, "@") {
		return nil, malformed
	}
	query, err := url.ParseQuery(strings.ReplaceAll(parsed.RawQuery, "+", "%2B")) // A regular expression needs its plus signs.
	if err != nil {
		return nil, malformed
	}
	parameters := config.Values{}
	for name := range query {
		parameters[name] = query.Get(name)
	}
	values := class.fromURL(parsed, parameters)
	values[classProperty] = class.Name
	return values, nil
}

// passwordVariables holds, by scheme, the variable that the database's own clients take a password from.
var passwordVariables = map[string]string{
	"postgres": "PGPASSWORD", "postgresql": "PGPASSWORD", "mysql": "MYSQL_PWD", "mariadb": "MYSQL_PWD",
}

// withPasswordFromEnvironment completes a URL that has no password.
func withPasswordFromEnvironment(address string) string {
	password := os.Getenv(passwordVariables[schemeOf(address)])
	parsed, err := url.Parse(address)
	if password == "" || err != nil || config.MaskURL(address) != address {
		return address
	}
	parsed.User = url.UserPassword(parsed.User.Username(), password)
	return parsed.String()
}
