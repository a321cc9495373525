//go:build unix

package cli

import (
	"context"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rowtide/rowtide/internal/source"
)

// awaitHangUp calls gone if output is a pipe that loses its reader before ctx ends. Otherwise `rowtide run | head`
// would not end until the source next changed.
func awaitHangUp(ctx context.Context, output io.Writer, gone func()) {
	file, isFile := output.(*os.File)
	if !isFile {
		return
	}
	if info, err := file.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return
	}
	pipe := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLOUT}}
	for {
		if _, err := unix.Poll(pipe, 0); err == nil && pipe[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			gone()
			return
		}
		if source.Sleep(ctx, 200*time.Millisecond) != nil {
			return
		}
	}
}
