package mysql

import (
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/mysql/cascade"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
	"github.com/rowtide/rowtide/internal/source/mysql/history"
	"github.com/rowtide/rowtide/internal/source/mysql/myvalue"
)

// Settings is a connector's configuration, parsed.
type Settings struct {
	Connection myconnect.Settings
	// ServerID is the one under which the log is read. Zero picks one at random.
	ServerID uint32

	Snapshot snapshot.Settings
	Locking  LockingMode
	// Selection has databases for its schemas.
	Selection source.Selection
	Values    myvalue.Settings
	Cascades  cascade.Settings
	History   history.Settings

	// IncludeQuery passes on the statement that changed each row, where the log has it.
	IncludeQuery bool
	// GTIDSources picks the servers whose transactions the log must have. FilterWrites drops the rows of the others.
	GTIDSources  pattern.Filter
	FilterWrites bool

	// Tenure, if set, has the source end the connections of the connector's former owners.
	Tenure *source.Tenure

	source.Delivery
}

var builtInDatabases = []string{"mysql", "information_schema", "performance_schema", "sys"}

// Tracks reports whether a database may have captured tables. If the filter fails, so does captures.
func (s *Settings) Tracks(database string) bool {
	allowed, err := s.Selection.Reaches(database)
	return (allowed || err != nil) && !slices.Contains(builtInDatabases, database)
}

func (s *Source) captures(name catalog.Name) (bool, error) {
	if !s.settings.Tracks(name.Database) || isOurs(name.Table) {
		return false, nil
	}
	return s.settings.Selection.Captures(name.Database, name.Table)
}

// isOurs reports whether a table is one in which a sink keeps its own state.
func isOurs(table string) bool { return strings.HasPrefix(table, "_rowtide") }

// copies reports whether a table is captured, and a snapshot would read its rows.
func (s *Source) copies(name catalog.Name) (bool, error) {
	if captured, err := s.captures(name); !captured {
		return false, err
	}
	return s.settings.Snapshot.Copies(name.String())
}
