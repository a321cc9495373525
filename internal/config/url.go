package config

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var (
	// urlLogin matches up to the last @, so that it also finds a password that should have been percent-encoded.
	urlLogin = regexp.MustCompile(`(?s)^(.*?://(?:\{[^}]*\}|[^:/?{])*:)(.*)(@[^@]*)$`)
	// urlParameter matches a password among a URL's parameters.
	urlParameter = regexp.MustCompile(`(?i)([?&; ][\w.]*(?:password\d?|pwd|secret|jaas\.config|authMechanismProperties)=)([^&]*)()`)
	// beforeURLPassword matches text that a URL's password would follow.
	beforeURLPassword = regexp.MustCompile(`(?i)://[^:/?@]*:$|[?&][\w.]*(?:password|secret)=$`)
)

// MaskURL returns text with Mask in place of any password that it holds as a URL.
func MaskURL(text string) string {
	for _, place := range []*regexp.Regexp{urlParameter, urlLogin} {
		text = place.ReplaceAllStringFunc(text, func(match string) string {
			parts := place.FindStringSubmatch(match)
			if !holdsLiteral(parts[2]) {
				return match
			}
			return parts[1] + Mask + parts[3]
		})
	}
	return text
}

// holdsLiteral reports whether there is more to a value than references.
func holdsLiteral(text string) bool {
	return strings.TrimSpace(reference.ReplaceAllString(text, "")) != ""
}

// escapeInURL percent-encodes a value for any part of a URL.
func escapeInURL(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

// SplitHosts parses what follows a scheme. Package url cannot read a list of hosts, so each is parsed apart.
func SplitHosts(text string) (hosts []*url.URL, rest *url.URL, valid bool) {
	end := strings.IndexAny(text+"/", "/?")
	start := strings.LastIndexByte(text[:end], '@') + 1
	rest, err := url.Parse("//" + text[:start] + "host" + text[end:])
	if err != nil || strings.Contains(text, "#") || strings.Contains(text[end:], "@") {
		return nil, nil, false
	}
	for name := range strings.SplitSeq(text[start:end], ",") {
		host, err := url.Parse("//" + name)
		if err != nil || host.Hostname() == "" {
			return nil, nil, false
		}
		if _, err := strconv.ParseUint(cmp.Or(host.Port(), "0"), 10, 16); err != nil {
			return nil, nil, false
		}
		hosts = append(hosts, host)
	}
	return hosts, rest, true
}

// ErrMalformedURL stands for a parser's error, which would quote the password.
var ErrMalformedURL = errors.New("the URL is malformed; percent-encode any of / ? # @ % in its login and its parameters")

// ParseParameters reads a URL's query.
func ParseParameters(rawQuery string) (Values, error) {
	query, err := url.ParseQuery(strings.ReplaceAll(rawQuery, "+", "%2B")) // An expression needs its plus signs.
	if err != nil {
		return nil, ErrMalformedURL
	}
	parameters := Values{}
	for name := range query {
		parameters[name] = query.Get(name)
	}
	return parameters, nil
}

// WithParameters adds parameters to a URL, in the spelling that ParseParameters reads.
func WithParameters(address string, parameters url.Values) string {
	if len(parameters) == 0 {
		return address
	}
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	return address + separator + strings.ReplaceAll(parameters.Encode(), "+", "%20")
}

// IsProperty tells a connector's property from the other parameters of a URL. Those are its driver's, and have no dots.
func IsProperty(parameter string) bool {
	return strings.Contains(parameter, ".") || parameter == "transforms" || parameter == "predicates" || parameter == "unwrapCdc"
}
