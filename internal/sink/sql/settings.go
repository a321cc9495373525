package sql

import (
	"log/slog"
	"time"

	"github.com/rowtide/rowtide/internal/plan/row"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/document"
	"github.com/rowtide/rowtide/internal/sink/sql/schema"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

// Settings says where the sink writes, and how. Properties or Mirror fills what a user chooses.
type Settings struct {
	sink.Run

	address   server.Address
	mode      insertMode
	zone      *time.Location
	rows      row.Settings
	tables    schema.Settings
	documents document.Settings
}

// insertMode says what a record that holds a row does.
type insertMode string

const (
	alwaysInsert insertMode = "insert"
	alwaysUpdate insertMode = "update"
	upsertMode   insertMode = "upsert"
)

// Mirror returns the settings of a mirror at a postgres://, mysql://, mariadb:// or sqlite: URL.
func Mirror(url string) (Settings, error) {
	address, warnings, err := server.Parse(url, server.Login{})
	for _, warning := range warnings {
		slog.Warn(warning)
	}
	return Settings{
		address: address, mode: upsertMode, zone: time.UTC,
		rows: row.Mirror(), tables: schema.Settings{Mirror: true}, documents: document.Defaults(),
	}, err
}

// Destination names the database in one canonical way and with no secret, as in postgres://host:5432/replica.
func (s *Settings) Destination() string { return s.address.String() }
