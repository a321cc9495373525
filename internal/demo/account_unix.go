//go:build unix

package demo

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// account is the user that PostgreSQL runs as. The zero value is the current one.
type account struct{ credential *syscall.Credential }

// serverAccount avoids root, as which PostgreSQL refuses to run.
func serverAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("PostgreSQL does not run as root, so run the demo as another user: %w", err)
	}
	// On macOS the ids are negative.
	userID, userErr := strconv.ParseInt(nobody.Uid, 10, 64)
	groupID, groupErr := strconv.ParseInt(nobody.Gid, 10, 64)
	return account{&syscall.Credential{Uid: uint32(userID), Gid: uint32(groupID)}}, errors.Join(userErr, groupErr)
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// attributes give a program its own process group, so that Ctrl-C stops the connector before its database.
func (a account) attributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Credential: a.credential, Setpgid: true}
	dieWithParent(attributes)
	return attributes
}

// halt asks for PostgreSQL's immediate shutdown. It fails only if the server has already exited.
func halt(server *exec.Cmd) { _ = server.Process.Signal(syscall.SIGQUIT) }
