package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Mask stands for a secret.
const Mask = "********"

var (
	// secretName finds the secrets that no declaration can: those passed through to a client or a plug-in, and
	// those under a mistyped name.
	secretName = regexp.MustCompile(
		`(?i)passw(or)?d|secret|jaas\.config|keystore\.key$|user\.info|credentials\.json|token$|connection\.?string`)
	// addressName finds the properties that say where secrets are sent.
	addressName = regexp.MustCompile(`(?i)\b(hostname|hosts?|port|url|bootstrap\.servers|connection\.?string)\s*$`)
)

// hides reports whether the value under a name is secret. The property may be nil.
func (p *Property) hides(name string) bool {
	return p != nil && p.Value.kind == TypePassword || secretName.MatchString(name)
}

// Masked returns a copy of a config with Mask in place of each secret. A value that is only a reference is no
// secret. Nil declarations will do for a config whose class is unknown.
func (d Declarations) Masked(values Values) Values {
	masked, index := maps.Clone(values), d.index()
	for name, text := range values {
		property, _ := index.find(name)
		if property.hides(name) && strings.TrimSpace(reference.ReplaceAllString(text, "")) != "" {
			masked[name] = Mask
		}
	}
	return masked
}

// Unmasked returns a copy of a submitted config with the stored secret in place of each Mask. It fails if an address
// has changed, since anyone who may edit a config could otherwise have its secrets sent to them.
func (d Declarations) Unmasked(submitted, stored Values) (Values, error) {
	restored, index := maps.Clone(submitted), d.index()
	for _, name := range slices.Sorted(maps.Keys(submitted)) {
		if property, _ := index.find(name); submitted[name] != Mask || !property.hides(name) {
			continue
		}
		secret, found := stored[name]
		if !found {
			return nil, fmt.Errorf("%s is masked, and no value is stored for it; give the real one", shown(name))
		}
		if address := changedAddress(submitted, stored); address != "" {
			return nil, fmt.Errorf("%s is masked, and %s has changed; give the real value again", shown(name), address)
		}
		restored[name] = secret
	}
	return restored, nil
}

func changedAddress(submitted, stored Values) string {
	for _, values := range []Values{submitted, stored} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			keptSecret := submitted[name] == Mask && secretName.MatchString(name)
			if addressName.MatchString(name) && submitted[name] != stored[name] && !keptSecret {
				return name
			}
		}
	}
	return ""
}
