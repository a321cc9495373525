package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// databaseName is also the name of the superuser and of the connector, and the topics' prefix.
	databaseName = "demo"
	// replicaName is that of a second database, and of the connector that fills it.
	replicaName = "replica"

	postgresPatience = 30 * time.Second
)

// postgres is a server whose data lives in a temporary folder.
type postgres struct {
	programs, folder string
	account          account
	port             int
	password         string

	server *exec.Cmd
	output bytes.Buffer // Readable once exited is closed.
	exited chan struct{}
}

// startPostgres returns a running server that holds the demo's tables.
func startPostgres(ctx context.Context) (_ *postgres, err error) {
	p := &postgres{password: strings.ToLower(rand.Text()[:12]), exited: make(chan struct{})}
	if p.programs, err = FindPostgres(); err != nil {
		return nil, err
	}
	if p.account, err = serverAccount(); err != nil {
		return nil, err
	}
	if p.folder, err = os.MkdirTemp("", "rowtide-demo-"); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{p.initialize, p.launch, p.awaitReady, p.fill} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, p.remove())
		}
	}
	return p, nil
}

func (p *postgres) url(database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s:%d/%s", databaseName, p.password, loopback, p.port, database)
}

func (p *postgres) command(program string, arguments ...string) *exec.Cmd {
	// A context would kill the program, and leave its children writing to the folder.
	command := exec.CommandContext(context.Background(), filepath.Join(p.programs, program), arguments...)
	command.Dir = p.folder
	command.Env = append(os.Environ(), "LC_ALL=C") // On macOS the server does not start without a locale.
	command.SysProcAttr = p.account.attributes()
	return command
}

func (p *postgres) initialize(context.Context) error {
	passwordFile := filepath.Join(p.folder, "password")
	if err := os.WriteFile(passwordFile, []byte(p.password), 0o600); err != nil {
		return err
	}
	if err := errors.Join(p.account.own(passwordFile), p.account.own(p.folder)); err != nil {
		return err
	}
	initdb := p.command("initdb", "--pgdata=data", "--username="+databaseName, "--pwfile="+passwordFile,
		"--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "-N")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("run %s: %w\n%s", initdb.Path, err, output)
	}
	return nil
}

func (p *postgres) launch(ctx context.Context) (err error) {
	if p.port, err = freePort(ctx, 0); err != nil {
		return err
	}
	server := p.command("postgres", "-D", "data", "-h", loopback, "-p", strconv.Itoa(p.port),
		"-c", "unix_socket_directories=", "-c", "wal_level=logical", "-c", "fsync=off")
	server.Stdout, server.Stderr = &p.output, &p.output
	if err := server.Start(); err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}
	p.server = server
	go func() {
		defer close(p.exited)
		_ = server.Wait() // Its output says more than its exit status.
	}()
	return nil
}

func (p *postgres) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, postgresPatience)
	defer cancel()
	for {
		err := execute(ctx, p.url("postgres"), "SELECT")
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("PostgreSQL exited:\n%s", &p.output)
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *postgres) fill(ctx context.Context) error {
	for _, name := range []string{databaseName, replicaName} {
		if err := execute(ctx, p.url("postgres"), "CREATE DATABASE "+name); err != nil {
			return err
		}
	}
	return execute(ctx, p.url(databaseName), schema)
}

// remove stops the server and deletes its data.
func (p *postgres) remove() error {
	if p.server != nil {
		halt(p.server)
		<-p.exited
	}
	return os.RemoveAll(p.folder)
}
