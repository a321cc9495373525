package connect

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// claimOf names what no other connector may use: the replication slot, which belongs to a whole server. It goes by the
// config's text, so it holds no secret, and it cannot see through two names for one remote host.
func claimOf(values config.Values) string {
	setting := func(name, fallback string) string { return cmp.Or(strings.TrimSpace(values[name]), fallback) }
	host := strings.ToLower(setting("database.hostname", ""))
	if host == "127.0.0.1" || host == "::1" {
		host = "localhost"
	}
	server := net.JoinHostPort(host, setting("database.port", "5432"))
	return fmt.Sprintf("slot.name %s on %s", setting("slot.name", "debezium"), server)
}

func claimTaken(holder, claim string) string {
	return fmt.Sprintf("%s belongs to connector %s, and two connectors on one slot would each miss changes; "+
		"choose another slot.name, or delete that connector", claim, holder)
}
