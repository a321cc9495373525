package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/myconnect"
)

// privileges are those that the session holds on the whole server, whether directly or through its roles.
type privileges []string

var globalGrant = regexp.MustCompile(`^GRANT ([A-Z_, ]+) ON \*\.\* TO `)

func globalPrivileges(ctx context.Context, conn *myconnect.Conn) (privileges, error) {
	rows, err := conn.Query(ctx, "SHOW GRANTS")
	var held privileges
	for _, row := range rows {
		if match := globalGrant.FindStringSubmatch(row[0]); match != nil {
			held = append(held, config.Split(match[1], ",")...)
		}
	}
	return held, err
}

// include reports whether any of some privileges is held.
func (p privileges) include(names ...string) bool {
	return slices.ContainsFunc(p, func(held string) bool { return held == "ALL PRIVILEGES" || slices.Contains(names, held) })
}

// currentAccount spells the account that the login was matched to, for a GRANT.
func currentAccount(ctx context.Context, conn *myconnect.Conn) (string, error) {
	rows, err := conn.Query(ctx, "SELECT CURRENT_USER()")
	if err != nil {
		return "", err
	}
	account := rows[0][0]
	at := max(strings.LastIndex(account, "@"), 0)
	return myconnect.Literal(account[:at]) + "@" + myconnect.Literal(strings.TrimPrefix(account[at:], "@")), nil
}
