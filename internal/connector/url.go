package connector

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

const kafkaScheme = "kafka"

// urlReader returns the config that a source's URL stands for, all but the class and the name.
type urlReader func(address *url.URL, parameters config.Values) config.Values

var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]+:`) // A single letter is a drive.

// spilledLogin matches a URL that would parse, but with a part of its password taken for a port, a database or an
// option, which messages quote. That also happens if its login follows too few slashes, or too many.
var spilledLogin = regexp.MustCompile(`^[^/]*//[^/?#@]*:[^/?#@]*(?:/[^?]*@|[?#].*@)|^[^/]*:(?:/|///+)[^/?]*:[^?]*@`)

// IsURL tells a URL from a file's path.
func IsURL(text string) bool { return schemeOf(text) != "" || strings.HasPrefix(text, "${") }

func schemeOf(text string) string {
	return strings.ToLower(strings.TrimSuffix(schemePattern.FindString(text), ":"))
}

// classOfURL finds the class for a URL's scheme. Its error quotes no more of the URL than that.
func classOfURL(address string, wanted Type) (Class, error) {
	if spilledLogin.MatchString(address) {
		return Class{}, config.ErrMalformedURL
	}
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
	parsed, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	parameters, err := config.ParseParameters(parsed.RawQuery)
	if err != nil {
		return nil, err
	}
	values := class.fromURL(parsed, parameters)
	values[classProperty] = class.Name
	return values, nil
}

// parseURL leaves a list of hosts in the result's Host.
func parseURL(address string) (*url.URL, error) {
	if parsed, err := url.Parse(address); err == nil && parsed.Opaque == "" && !strings.Contains(address, "#") {
		return parsed, nil
	}
	_, text, _ := strings.Cut(address, "://")
	hosts, parsed, valid := config.SplitHosts(text)
	if !valid {
		return nil, config.ErrMalformedURL
	}
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = host.Host
	}
	parsed.Scheme, parsed.Host = schemeOf(address), strings.Join(names, ",")
	return parsed, nil
}

var notInTopicName = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// serverValues reads the URL of a database on a server. A parameter may be a connector's property, or an option of the
// database's driver, under its own name or an alias. Topics are named after the database, or else by a fallback.
func serverValues(address *url.URL, parameters config.Values, pathProperty string, aliases map[string]string, fallback string) config.Values {
	password, _ := address.User.Password()
	values := config.Values{
		"database.hostname": cmp.Or(address.Host, "localhost"),
		"database.user":     address.User.Username(),
		"database.password": password,
		pathProperty:        strings.TrimPrefix(address.Path, "/"),
	}
	for name, value := range parameters {
		if !config.IsProperty(name) {
			name = cmp.Or(aliases[name], "database."+name)
		}
		values[name] = value
	}
	values["topic.prefix"] = cmp.Or(values["topic.prefix"], TopicPrefix(values[pathProperty]), fallback)
	return values
}

// loginVariables holds, by scheme, the variables that the database's own clients take a login from.
var loginVariables = map[string]struct{ user, password string }{
	"postgres": {"PGUSER", "PGPASSWORD"}, "postgresql": {"PGUSER", "PGPASSWORD"},
	"mysql": {password: "MYSQL_PWD"}, "mariadb": {password: "MYSQL_PWD"},
}

// withLoginFromEnvironment gives a URL the user and the password that it lacks, as those clients would.
func withLoginFromEnvironment(address string) string {
	variables, hasLogin := loginVariables[schemeOf(address)]
	parsed, err := url.Parse(address)
	if !hasLogin || err != nil || spilledLogin.MatchString(address) {
		return address
	}
	query := parsed.Query()
	password, _ := parsed.User.Password()
	parsed.User = url.UserPassword(
		cmp.Or(parsed.User.Username(), query.Get("user"), os.Getenv(variables.user), accountName()),
		cmp.Or(password, query.Get("password"), os.Getenv(variables.password)))
	return parsed.String()
}

func accountName() string {
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.Username
}

// TopicPrefix makes a name fit to start those of topics.
func TopicPrefix(name string) string { return notInTopicName.ReplaceAllString(name, "_") }
