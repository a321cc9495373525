//go:build integration

package conformance

import (
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }
