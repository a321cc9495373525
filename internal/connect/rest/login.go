package rest

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// Role is what a caller may do.
type Role string

// The roles.
const (
	Admin Role = "admin"
	// ReadOnly changes nothing, cannot choose a server for the worker to connect to, and is shown no secret.
	ReadOnly Role = "readonly"

	anonymous Role = ""
)

// Logins says who may call the API. The zero Logins has none, and lets anybody in.
type Logins struct{ known []login }

// login holds a digest, which takes as long to compare whatever the secret's length.
type login struct {
	digest [sha256.Size]byte
	role   Role
}

func passwordDigest(user, password string) [sha256.Size]byte {
	return sha256.Sum256([]byte("basic " + user + ":" + password))
}

func tokenDigest(token string) [sha256.Size]byte { return sha256.Sum256([]byte("bearer " + token)) }

// AddPassword adds a login by HTTP's basic scheme. It reports false if another role has the same one.
func (l *Logins) AddPassword(role Role, user, password string) bool {
	return l.add(login{passwordDigest(user, password), role})
}

// AddToken adds a login by HTTP's bearer scheme. It reports false if another role has the same one.
func (l *Logins) AddToken(role Role, token string) bool {
	return l.add(login{tokenDigest(token), role})
}

func (l *Logins) add(next login) bool {
	if role := l.find(next.digest); role != anonymous {
		return role == next.role
	}
	l.known = append(l.known, next)
	return true
}

// Any reports whether callers have to log in.
func (l *Logins) Any() bool { return len(l.known) > 0 }

func (l *Logins) roleOf(request *http.Request) Role {
	if user, password, found := request.BasicAuth(); found {
		return l.find(passwordDigest(user, password))
	}
	if token, found := credentials(request, "Bearer"); found {
		return l.find(tokenDigest(token))
	}
	return anonymous
}

func (l *Logins) find(digest [sha256.Size]byte) Role {
	role := anonymous
	for _, known := range l.known {
		if subtle.ConstantTimeCompare(known.digest[:], digest[:]) == 1 {
			role = known.role
		}
	}
	return role
}

func credentials(request *http.Request, scheme string) (string, bool) {
	given, rest, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	return strings.TrimSpace(rest), strings.EqualFold(given, scheme)
}
