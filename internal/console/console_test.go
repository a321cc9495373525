package console_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/connect/rest"
)

// get asks a worker that is still starting.
func get(target string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, "http://localhost"+target, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := httptest.NewRecorder()
	rest.New(rest.Settings{}).ServeHTTP(response, request)
	return response
}

func TestOnlyBrowsersAreLedFromTheRootToTheConsole(t *testing.T) {
	for _, test := range []struct{ target, accept, location string }{
		{"/", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", "console/"},
		{"/", "text/html", "console/"},
		{"/console", "*/*", "console/"},
		{"/", "*/*", ""},
		{"/", "application/json", ""},
		{"/", "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2", ""},
		{"/connectors", "text/html", ""},
	} {
		if got := get(test.target, "Accept", test.accept).Header().Get("Location"); got != test.location {
			t.Errorf("%s with Accept: %s leads to %q; want %q", test.target, test.accept, got, test.location)
		}
	}
}

func TestPageIsServedWithItsPolicy(t *testing.T) {
	response := get("/console/")
	if response.Code != http.StatusOK || !strings.Contains(response.Body.String(), "<title>Rowtide</title>") {
		t.Fatalf("got %d: %s", response.Code, response.Body)
	}
	policy := response.Header().Get("Content-Security-Policy")
	for _, want := range []string{"default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'"} {
		if !strings.Contains(policy, want) {
			t.Errorf("the policy %q lacks %q", policy, want)
		}
	}
}

func TestFileIsSentAgainOnlyIfItDiffers(t *testing.T) {
	tag := get("/console/app.js").Header().Get("ETag")
	if code := get("/console/app.js", "If-None-Match", tag).Code; code != http.StatusNotModified {
		t.Errorf("with its own tag, got %d", code)
	}
	other := get("/console/dom.js", "If-None-Match", tag)
	if other.Code != http.StatusOK || other.Header().Get("Content-Type") != "text/javascript; charset=utf-8" {
		t.Errorf("with another file's tag, got %d and %v", other.Code, other.Header())
	}
}

func TestOtherPathsAreNotFound(t *testing.T) {
	for _, target := range []string{"/console/absent.js", "/console/pipelines/", "/console/wire.d.ts", "/console/../app.js", "/app.js"} {
		if code := get(target).Code; code != http.StatusNotFound {
			t.Errorf("%s gave %d", target, code)
		}
	}
}

func TestConsoleIsBehindTheGuards(t *testing.T) {
	if code := get("/console/app.js", "Sec-Fetch-Site", "cross-site").Code; code != http.StatusForbidden {
		t.Errorf("a page of another site got %d", code)
	}
}

func TestEveryReferenceIsRelativeAndServed(t *testing.T) {
	reference := regexp.MustCompile(`(?m)(?:^import .* from |<link .*href=|src=)"([^"]+)"`)
	err := fs.WalkDir(os.DirFS("web"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for _, match := range reference.FindAllStringSubmatch(get("/console/"+name).Body.String(), -1) {
			if path.IsAbs(match[1]) || get(path.Join("/console", path.Dir(name), match[1])).Code != http.StatusOK {
				t.Errorf("%s refers to %s, which is not one of the console's files", name, match[1])
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
