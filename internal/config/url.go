package config

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	// urlLogin matches up to the last @, so that it also finds a password that should have been percent-encoded.
	urlLogin = regexp.MustCompile(`(?s)^(.*?://(?:\{[^}]*\}|[^:/?{])*:)(.*)(@[^@]*)$`)
	// urlParameter matches a password among a URL's parameters.
	urlParameter = regexp.MustCompile(`(?i)([?&; ][\w.]*(?:password\d?|pwd|jaas\.config)=)([^&]*)()`)
	// beforeURLPassword matches text that a URL's password would follow.
	beforeURLPassword = regexp.MustCompile(`(?i)://[^:/?@]*:$|[?&][\w.]*password=$`)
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
