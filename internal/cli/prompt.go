package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rowtide/rowtide/internal/human"
)

var errDeclined = errors.New("nothing was changed")

// canAsk reports whether somebody is there to answer.
func canAsk(command *cobra.Command) bool {
	return command.InOrStdin() == os.Stdin && term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// consentFlags stand before a step that cannot be undone.
type consentFlags struct{ given bool }

func (f *consentFlags) declare(command *cobra.Command) {
	command.Flags().BoolVarP(&f.given, "yes", "y", false, "go ahead without asking")
}

// obtain says what will be lost, and returns nil only after --yes or an answer of yes.
func (f *consentFlags) obtain(command *cobra.Command, loss, question string) error {
	fmt.Fprintln(command.ErrOrStderr(), human.Text(loss))
	if f.given {
		return nil
	}
	if !canAsk(command) {
		return misused(command, fmt.Errorf("%w, since there is no terminal to ask at; give --yes to go ahead", errDeclined))
	}
	agreed, err := confirm(command.Context(), question)
	if err == nil && !agreed {
		return errDeclined
	}
	return err
}

// confirm asks until the answer is yes or no. An empty one is no.
func confirm(ctx context.Context, question string) (bool, error) {
	for {
		answer, err := ask(ctx, question+" [y/N]", false)
		if errors.Is(err, io.EOF) {
			return false, errDeclined
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "y", "yes":
			return err == nil, err
		case "", "n", "no":
			return false, err
		}
	}
}

// ask reads one line from the terminal, and leaves that as it was if it is interrupted.
func ask(ctx context.Context, question string, secret bool) (string, error) {
	terminal := int(os.Stdin.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(os.Stderr, "%s: ", human.Text(question))
	var line []byte
	read := make(chan error, 1)
	go func() {
		var err error
		if secret {
			line, err = term.ReadPassword(terminal)
			fmt.Fprintln(os.Stderr)
		} else {
			line, _, err = bufio.NewReader(os.Stdin).ReadLine()
		}
		read <- err
	}()
	select {
	case err := <-read:
		return string(line), err
	case <-ctx.Done():
		return "", errors.Join(ctx.Err(), term.Restore(terminal, before))
	}
}
