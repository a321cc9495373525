package cli

import (
	"runtime/debug"
	"testing"
)

func TestVersionNamesTheCommitHoweverItWasBuilt(t *testing.T) {
	inClone := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}}
	for _, c := range []struct {
		recorded        string
		settings        []debug.BuildSetting
		version, commit string
	}{
		{"v1.2.0", inClone, "v1.2.0", "0123456789abcdef"},
		{"v1.2.0+dirty", inClone, "v1.2.0+dirty", "0123456789abcdef"},
		{"v1.2.1-0.20260102030405-0123456789ab", nil, "v1.2.1-0.20260102030405-0123456789ab", "0123456789ab"},
		{"v1.2.0", nil, "v1.2.0", "unknown"},
		{"", nil, "(devel)", "unknown"},
	} {
		got := describeBuild(&debug.BuildInfo{Main: debug.Module{Version: c.recorded}, Settings: c.settings})
		if got.Version != c.version || got.Commit != c.commit {
			t.Errorf("%q gave %s, want %s and commit %s", c.recorded, got, c.version, c.commit)
		}
	}
}
