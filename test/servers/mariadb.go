package servers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func installMariaDB(ctx context.Context) (string, error) {
	return installDebian(ctx, "mariadb", "mariadb-server-core")
}

// initializeMariaDB creates the system tables as mariadb-install-db does, which
// would need the client programs too.
func (m *MySQL) initializeMariaDB(ctx context.Context) error {
	root, err := installMariaDB(ctx)
	if err != nil {
		return err
	}
	script := []byte("CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n")
	scripts := slices.Concat(find(root, "usr/share/m*/m*_system_tables.sql"), find(root, "usr/share/m*/m*_system_tables_data.sql"))
	if len(scripts) == 0 {
		return fmt.Errorf("%s holds no script that creates MariaDB's system tables", root)
	}
	for _, path := range scripts {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		script = append(script, content...)
	}
	m.program = []string{
		"env", libraryPath(root), filepath.Join(root, "usr/sbin/mariadbd"),
		"--no-defaults", "--basedir=" + filepath.Join(root, "usr"), "--lc-messages-dir=" + filepath.Dir(scripts[0]), "--innodb-log-file-size=32M",
	}
	return m.copyData(ctx, filepath.Base(root), script, "--bootstrap")
}
