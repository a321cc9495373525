package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/connect/client"
)

const (
	urlVariable    = "ROWTIDE_URL"
	workerExitHelp = "Exit status: 0 done, 1 refused or failed, 2 misused, 6 not found, 7 the worker is down or starting."
)

// workerAccess is the flags and variables that get a command into one worker.
type workerAccess struct {
	prefix string
	client.Access
}

// declare takes a prefix such as "from-" in a command that calls several workers, so that none is sent another's token.
func (a *workerAccess) declare(command *cobra.Command, prefix string) {
	a.prefix = prefix
	command.Flags().StringVar(&a.AuthoritiesFile, prefix+"ca-file", "",
		"a `file` of the authorities that sign the worker's certificate; the default is $"+a.variable("CA_FILE")+", or else the system's")
	command.Flags().StringVar(&a.IdentityFile, prefix+"cert-file", "",
		"a PEM `file` of a client certificate and its key; the default is $"+a.variable("CERT_FILE"))
}

func (a *workerAccess) variable(name string) string {
	return "ROWTIDE_" + strings.ToUpper(strings.ReplaceAll(a.prefix, "-", "_")) + name
}

// client takes the token from the environment alone, since anybody on the machine can read a process's arguments.
func (a *workerAccess) client(address string) (*client.Client, error) {
	return client.New(address, client.Access{
		Token:           os.Getenv(a.variable("TOKEN")),
		AuthoritiesFile: cmp.Or(a.AuthoritiesFile, os.Getenv(a.variable("CA_FILE"))),
		IdentityFile:    cmp.Or(a.IdentityFile, os.Getenv(a.variable("CERT_FILE"))),
	})
}

// withRemedy adds one to an error that is for want of a login or of trust.
func (a *workerAccess) withRemedy(err error) error {
	switch {
	case errors.Is(err, client.ErrLogin):
		return fmt.Errorf("%w; put user:password@ in the address, or a token in $%s", err, a.variable("TOKEN"))
	case errors.Is(err, client.ErrUntrusted):
		return fmt.Errorf("%w; use a name that the certificate has, and give its authority in --%sca-file", err, a.prefix)
	default:
		return err
	}
}

// onWorker makes a command one that manages a running worker.
func onWorker(command *cobra.Command, run func(command *cobra.Command, worker *client.Client, arguments []string) error) {
	command.Flags().String("url", "", "the worker's `address`, with any user:password@; the default is $"+urlVariable+", or else "+client.DefaultURL)
	var access workerAccess
	access.declare(command, "")
	command.RunE = func(command *cobra.Command, arguments []string) error {
		worker, err := workerOf(command)
		if err != nil {
			return misused(command, err)
		}
		switch err := run(command, worker, arguments); {
		case errors.Is(err, context.Canceled):
			return errInterrupted
		case errors.Is(err, client.ErrUnreachable):
			return exitError{exitWorkerDown, fmt.Errorf("%w; start `rowtide serve`, or give its address in --url or $%s", err, urlVariable)}
		case isDown(err):
			return exitError{exitWorkerDown, err}
		case client.RefusedWith(err, http.StatusNotFound):
			return exitError{exitNotFound, err}
		default:
			return access.withRemedy(err)
		}
	}
}

// isDown reports whether the same call may succeed later.
func isDown(err error) bool {
	return errors.Is(err, client.ErrUnreachable) || client.RefusedWith(err, http.StatusServiceUnavailable)
}

// workerOf reads the flags that onWorker has declared.
func workerOf(command *cobra.Command) (*client.Client, error) {
	given := func(flag string) string { return command.Flag(flag).Value.String() }
	access := workerAccess{Access: client.Access{AuthoritiesFile: given("ca-file"), IdentityFile: given("cert-file")}}
	return access.client(cmp.Or(given("url"), os.Getenv(urlVariable), client.DefaultURL))
}
