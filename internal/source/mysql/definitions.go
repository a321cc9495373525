package mysql

import (
	"context"
	"fmt"

	"github.com/rowtide/rowtide/internal/myconnect"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

// definitions holds the structure of the surveyed tables, and the statements that it was read from.
type definitions struct {
	catalog    *catalog.Catalog
	statements map[catalog.Name]string
}

// creation is a table's CREATE TABLE.
type creation struct {
	name      catalog.Name
	statement string
}

func (s *session) definitionsOf(found survey, tables []creation) definitions {
	read := definitions{emptyCatalog(s.options), map[catalog.Name]string{}}
	within := s.dialect()
	for _, database := range found.databases {
		read.catalog.Apply(database.creation(), within)
	}
	for _, table := range tables {
		within.Database, read.statements[table.name] = table.name.Database, table.statement
		read.catalog.Apply(table.statement, within)
	}
	return read
}

// readCreations leaves out a table that is not captured and cannot be read, and one that is gone. Within a transaction, it
// keeps DDL off each table from then on.
func readCreations(ctx context.Context, conn *myconnect.Conn, tables []surveyedTable) (read []creation, err error) {
	for _, table := range tables {
		statement, err := showCreation(ctx, conn, table.name)
		if isGone(err) || myconnect.Code(err) != 0 && !table.captured {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("reading the structure of table %s: %w", table.name, err)
		}
		read = append(read, creation{table.name, statement})
	}
	return read, nil
}

func showCreation(ctx context.Context, conn *myconnect.Conn, name catalog.Name) (string, error) {
	if err := touch(ctx, conn, name); err != nil {
		return "", err
	}
	rows, err := conn.Query(ctx, "SHOW CREATE TABLE "+name.Quoted())
	if err != nil {
		return "", err
	}
	return rows[0][1], nil
}

func (d surveyedDatabase) creation() string {
	return fmt.Sprintf("CREATE DATABASE %s CHARSET %s COLLATE %s", myconnect.Quote(d.name), d.charset, d.collation)
}

// readCatalog returns today's structure, which is bound to no place in the log.
func (s *session) readCatalog(ctx context.Context) (*catalog.Catalog, error) {
	conn, err := s.dialBriefly(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	found, err := s.survey(ctx, conn)
	if err != nil {
		return nil, err
	}
	tables, err := inShares(ctx, found.tables, func(ctx context.Context, share []surveyedTable) ([]creation, error) {
		if share[0].name == found.tables[0].name {
			return readCreations(ctx, conn, share)
		}
		further, err := s.dialBriefly(ctx)
		if err != nil {
			return nil, err
		}
		defer further.Close()
		return readCreations(ctx, further, share)
	})
	if err != nil {
		return nil, err
	}
	return s.definitionsOf(found, tables).catalog, nil
}
