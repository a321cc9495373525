package servers

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

const scratchRoot = "run"

// Ports come from below the kernel's ephemeral range, so that no outgoing
// connection can take one while its server is down for a restart.
const (
	firstPort = 20000
	portCount = 10000
)

// A scratch is a port and an empty folder, reserved against every other user of
// the same cache by a file lock.
type scratch struct {
	port   int
	folder string
	lock   *os.File
}

func newScratch(ctx context.Context) (*scratch, error) {
	cache, err := cacheFolder()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(cache, scratchRoot)
	sweepOnce.Do(func() { sweep(root) })

	for _, offset := range rand.Perm(portCount) {
		s, err := reserve(root, firstPort+offset)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if s.portIsFree(ctx) {
			return s, errors.Join(os.RemoveAll(s.folder), os.Mkdir(s.folder, 0o755))
		}
		if err := errors.Join(s.release(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("no loopback port is free")
}

func reserve(root string, port int) (*scratch, error) {
	folder := filepath.Join(root, strconv.Itoa(port))
	lock, err := lockFile(folder+".lock", syscall.LOCK_NB)
	if err != nil {
		return nil, err
	}
	return &scratch{port: port, folder: folder, lock: lock}, nil
}

var sweepOnce sync.Once

// sweep removes the folders of programs that died before they could.
func sweep(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		port, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if abandoned, err := reserve(root, port); err == nil {
			_ = abandoned.release()
		}
	}
}

func (s *scratch) portIsFree(ctx context.Context) bool {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.address())
	return err == nil && listener.Close() == nil
}

func (s *scratch) address() string {
	return net.JoinHostPort(Host, strconv.Itoa(s.port))
}

func (s *scratch) path(name string) string {
	return filepath.Join(s.folder, name)
}

func (s *scratch) release() error {
	return errors.Join(os.RemoveAll(s.folder), s.lock.Close())
}
