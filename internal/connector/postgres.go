package connector

import (
	"log/slog"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan/envelope"
	"github.com/rowtide/rowtide/internal/source/postgres"
)

type postgresDatabase struct{ postgres.Settings }

func newPostgres() database { return &postgresDatabase{} }

func (p *postgresDatabase) origin() envelope.Origin { return postgres.Origin(p.Connection.Database) }

func (p *postgresDatabase) source(events envelope.Settings, log *slog.Logger) closingSource {
	settings := p.Settings
	settings.Skipped = events.Skipped
	return postgres.New(settings, log)
}

func (*postgresDatabase) checkOffset(offset change.Checkpoint) error {
	return postgres.CheckOffset(offset)
}
