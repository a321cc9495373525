package servers

import (
	"context"
	"os/exec"
	"path/filepath"
)

// InstallPromtool returns the promtool on PATH, or else unpacks the distribution's.
func InstallPromtool(ctx context.Context) (string, error) {
	if program, err := exec.LookPath("promtool"); err == nil {
		return program, nil
	}
	root, err := installDebian(ctx, "promtool", "prometheus")
	return filepath.Join(root, "usr/bin/promtool"), err
}
