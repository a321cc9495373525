// Rowtide streams a database's changes into Kafka, in place of Debezium and Kafka Connect.
package main

import (
	"os"

	"github.com/rowtide/rowtide/internal/cli"
)

func main() { os.Exit(cli.Main()) }
