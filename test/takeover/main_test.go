//go:build integration

package takeover

import (
	"testing"

	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }
