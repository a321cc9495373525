package connector_test

import (
	"os"
	"testing"

	"github.com/rowtide/rowtide/internal/connect/server"
	"github.com/rowtide/rowtide/internal/connector"
)

func TestReferencePageIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	if string(page) != connector.Reference(server.Properties()...) {
		t.Error("docs/reference.md is out of date; run: go run ./cmd/rowtide reference > docs/reference.md")
	}
}
