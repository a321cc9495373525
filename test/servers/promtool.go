package servers

import (
	"context"
	"os/exec"
	"path/filepath"
)

// InstallPromtool returns the promtool on PATH, or else installs conda-forge's.
func InstallPromtool(ctx context.Context) (string, error) {
	if program, err := exec.LookPath("promtool"); err == nil {
		return program, nil
	}
	folder, err := InstallConda(ctx, "prometheus=2.34.0")
	return filepath.Join(folder, "promtool"), err
}
