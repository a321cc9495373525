// Package console serves the web console. Its files are plain modules and style sheets, embedded as they are written.
// They use the REST API like any other client, by relative URLs, so that a proxy may put both under a path prefix.
package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

const home = "/console/"

// policy lets a page run only its own files and call only its own worker. With no policy for Trusted Types, the
// browser refuses to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web
var files embed.FS

// mediaTypes is used instead of package mime, which lets the machine's settings override the type of a module.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Serve answers a request for one of the console's files, or a browser's request for the root. It reports whether the
// request was one of those.
func Serve(writer http.ResponseWriter, request *http.Request) bool {
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		return false
	}
	asked, header := request.URL.Path, writer.Header()
	if asked+"/" == home || asked == "/" && prefersHTML(request) {
		header.Set("Location", home[1:]) // http.Redirect would make it absolute, and lose a proxy's prefix.
		header.Set("Cache-Control", "no-store")
		writer.WriteHeader(http.StatusFound)
		return true
	}
	name, isInside := strings.CutPrefix(asked, home)
	name = cmp.Or(name, "index.html")
	mediaType := mediaTypes[path.Ext(name)]
	if !isInside || mediaType == "" {
		return false
	}
	content, err := files.ReadFile("web/" + name)
	if err != nil {
		return false
	}
	header.Set("Content-Type", mediaType)
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "private, no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(writer, request, name, time.Time{}, bytes.NewReader(content))
	return true
}

// prefersHTML tells a browser from Java's HttpURLConnection, whose default also starts with text/html but goes on with
// images, and whose users expect Connect's JSON.
func prefersHTML(request *http.Request) bool {
	accepted := request.Header.Get("Accept")
	return strings.HasPrefix(accepted, "text/html") && !strings.HasPrefix(accepted, "text/html, image/gif")
}
