package demo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rowtide/rowtide/internal/connect/client"
)

// welcome says what is running, and what to try.
func welcome(screen display, database *postgres, broker, api string) string {
	var text strings.Builder
	text.WriteString(screen.paint(bold, "Rowtide is streaming PostgreSQL into Kafka and a replica.") + " Ctrl-C removes it all.\n\n")
	fmt.Fprintf(&text, "  Console     %s\n\n", screen.paint(bold, api+"/console/"))
	fmt.Fprintf(&text, "  PostgreSQL  %s\n  Replica     %s\n  Kafka       %s\n  REST API    %s\n\n",
		database.url(databaseName), database.url(replicaName), broker, api)

	text.WriteString(screen.paint(bold, "Try these in another terminal:") + "\n")
	suggest := func(purpose string, commands ...string) {
		fmt.Fprintf(&text, "\n  %s\n", screen.paint(faint, "# "+purpose))
		for _, command := range commands {
			fmt.Fprintf(&text, "  %s\n", command)
		}
	}
	connector := api + "/connectors/" + databaseName
	suggest("Change a row, and watch it arrive below",
		fmt.Sprintf(`%s %s -c "UPDATE users SET name = 'Ada Lovelace' WHERE id = 1"`, database.psql(), database.url(databaseName)))
	suggest("See it in the replica, and the latest orders too",
		fmt.Sprintf(`%s %s -c "SELECT * FROM users WHERE id = 1" -c "SELECT * FROM orders ORDER BY id DESC LIMIT 5"`,
			database.psql(), database.url(replicaName)))
	suggest("See how the pipelines are doing, and read a topic as rows",
		rowtide(api, "status"), rowtide(api, "cat --unwrap-cdc /dev/kafka/local/topics/demo.public.orders"))
	suggest("Ask Kafka Connect's REST API", "curl "+connector+"/status", "curl "+connector+"/offsets")
	suggest("Pause, wait a little, and see it catch up", "curl -X PUT "+connector+"/pause", "curl -X PUT "+connector+"/resume")
	if onPath("kcat") {
		suggest("Read the events themselves", "kcat -b "+broker+" -C -e -t demo.public.orders")
	}
	return text.String() + "\n"
}

// rowtide returns a command that runs this very binary on the demo's worker, from any folder.
func rowtide(api, arguments string) string {
	if api != client.DefaultURL {
		arguments += " --url " + api
	}
	own, err := os.Executable()
	if found, _ := exec.LookPath("rowtide"); err != nil || found == own {
		return "rowtide " + arguments
	}
	return `"` + own + `" ` + arguments
}

// psql returns a command that runs psql, which is beside the server if it is not on PATH.
func (p *postgres) psql() string {
	if onPath("psql") {
		return "psql"
	}
	return `"` + filepath.Join(p.programs, "psql") + `"`
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
