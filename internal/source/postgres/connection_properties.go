package postgres

import (
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pgconnect"
)

func (s *Settings) connectionProperties() config.Declarations {
	statements := config.NewParser(config.TypeString, "", parseStatements)
	return append(pgconnect.Properties(&s.Connection), config.Group{Title: "Connection", Properties: []config.Property{{
		Name: "database.initial.statements", Value: statements.Into(&s.InitialStatements),
		Help: "Statements to run on each new connection, separated by semicolons. Write `;;` for a semicolon within one.",
	}}})
}

func parseStatements(text string) ([]string, error) {
	const semicolon = "\x00" // No statement can hold it.
	statements := config.Split(strings.ReplaceAll(text, ";;", semicolon), ";")
	for i, statement := range statements {
		statements[i] = strings.ReplaceAll(statement, semicolon, ";")
	}
	return statements, nil
}
