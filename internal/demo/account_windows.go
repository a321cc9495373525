package demo

import (
	"os/exec"
	"syscall"
)

// account is the user that PostgreSQL runs as, which on Windows is the current one.
type account struct{}

func serverAccount() (account, error) { return account{}, nil }

func (account) own(string) error { return nil }

func (account) attributes() *syscall.SysProcAttr { return nil }

// halt ends the server. It fails only if the server has already exited.
func halt(server *exec.Cmd) { _ = server.Process.Kill() }
