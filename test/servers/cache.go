package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// cacheFolder holds installed servers and scratch folders. It defaults to the
// temporary folder rather than the home folder, which nobody cannot enter.
var cacheFolder = sync.OnceValues(func() (string, error) {
	folder := os.Getenv(CacheVariable)
	if folder == "" {
		folder = filepath.Join(os.TempDir(), fmt.Sprintf("rowtide-test-%d", os.Geteuid()))
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Join(folder, scratchRoot), 0o755); err != nil {
		return "", err
	}
	info, err := os.Stat(folder)
	if err != nil {
		return "", err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s belongs to another user, so its programs are not safe to run; set %s", folder, CacheVariable)
	}
	return folder, nil
})

// lockFile takes an exclusive lock, which lasts until the file is closed or the
// process ends. With syscall.LOCK_NB among the flags it fails instead of waiting.
func lockFile(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}
