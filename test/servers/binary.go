package servers

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
)

// Binary returns the path of the rowtide binary, which it builds from the
// working tree once for each process, unless [BinaryVariable] names one.
func Binary(ctx context.Context) (string, error) {
	if path := os.Getenv(BinaryVariable); path != "" {
		return filepath.Abs(path)
	}
	built, err := sharedBinary.get(ctx)
	if err != nil {
		return "", err
	}
	return built.path, nil
}

type binary struct {
	path    string
	scratch *scratch
}

func buildBinary(ctx context.Context) (*binary, error) {
	scratch, err := newScratch(ctx)
	if err != nil {
		return nil, err
	}
	built := &binary{path: scratch.path("rowtide"), scratch: scratch}
	build := exec.CommandContext(ctx, "go", "build", "-o", built.path, "github.com/rowtide/rowtide/cmd/rowtide")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	return built, run(build)
}

func (b *binary) Close() error { return b.scratch.release() }
