package schema

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
)

// extensions names the extension that each type comes from.
var extensions = map[string]string{
	"citext": "citext", "cube": "cube", "hstore": "hstore", "seg": "seg",
	"ltree": "ltree", "lquery": "ltree", "ltxtquery": "ltree",
	"ean13": "isn", "isbn": "isn", "isbn13": "isn", "ismn": "isn", "ismn13": "isn", "issn": "isn", "issn13": "isn", "upc": "isn",
	"geometry": "postgis", "geography": "postgis", "box2d": "postgis", "box3d": "postgis",
	"vector": "vector", "halfvec": "vector", "sparsevec": "vector",
}

// provide plans whatever a PostgreSQL type needs in order to exist. It returns the type as the target will know it,
// which is text if it cannot be had, with its labels if it is an enum.
func (p *planner) provide(ctx context.Context, sql string, source change.Type) (string, []string, error) {
	spelled, element := parseSpelling(sql), flatten(source, "")
	var labels []string
	var available bool
	var err error
	switch _, builtIn := postgresStorage[spelled.words()]; {
	case element.is(change.Enum) && spelled.qualified() != "text":
		labels = append([]string{}, element.Labels...)
		available, err = p.provideEnum(ctx, spelled, labels)
	case extensions[spelled.name] != "":
		spelled.schema, err = p.provideExtension(ctx, extensions[spelled.name])
		available = spelled.schema != ""
	case builtIn && spelled.schema == "", spelled.name == "serial", spelled.name == "smallserial", spelled.name == "bigserial":
		available = true
	default:
		available, err = p.yields(ctx, "SELECT 'found'::text WHERE to_regtype($1::text) IS NOT NULL", spelled.qualified())
	}
	if !available {
		return spelling{name: "text", array: spelled.array}.String(), nil, err
	}
	return spelled.String(), labels, err
}

func (p *planner) provideSchema(ctx context.Context, name string) error {
	if p.Dialect != PostgreSQL || name == "" {
		return nil
	}
	// IF NOT EXISTS alone would need the right to create a schema even if there is one.
	exists, err := p.yields(ctx, "SELECT nspname::text FROM pg_namespace WHERE nspname = $1::text", name)
	if !exists {
		p.add("CREATE SCHEMA IF NOT EXISTS " + PostgreSQL.Quote(name))
	}
	return err
}

// provideExtension returns the quoted schema of an extension, or nothing if this account cannot have it.
func (p *planner) provideExtension(ctx context.Context, name string) (string, error) {
	installed, err := p.Conn.Query(ctx, "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = $1::text", name)
	if err != nil {
		return "", err
	}
	if len(installed) > 0 {
		return installed[0][0], nil
	}
	allowed, err := p.yields(ctx, `
		SELECT name::text FROM pg_available_extension_versions v JOIN pg_available_extensions USING (name)
		WHERE name = $1::text AND version = default_version AND (current_setting('is_superuser')::bool OR
			(NOT superuser OR to_jsonb(v) ->> 'trusted' = 'true') AND has_database_privilege(current_database(), 'CREATE'))`, name)
	if !allowed {
		return "", err
	}
	home := "public"
	if name == "postgis" && p.PostGISSchema != "" {
		home = p.PostGISSchema
	}
	err = p.provideSchema(ctx, home)
	p.add(fmt.Sprintf("CREATE EXTENSION IF NOT EXISTS %s SCHEMA %s", name, PostgreSQL.Quote(home)))
	return PostgreSQL.Quote(home), err
}

// provideEnum creates an enum or adds its new labels. It reports false if another kind of type has the name.
func (p *planner) provideEnum(ctx context.Context, enum spelling, labels []string) (bool, error) {
	rows, err := p.Conn.Query(ctx, `
		SELECT typtype::text, (SELECT coalesce(json_agg(enumlabel)::text, '[]') FROM pg_enum WHERE enumtypid = t.oid)
		FROM pg_type t WHERE oid = to_regtype($1::text)`, enum.qualified())
	if err != nil {
		return false, err
	}
	if len(rows) == 0 {
		texts := make([]string, len(labels))
		for i, label := range labels {
			texts[i] = PostgreSQL.Text(label)
		}
		err := p.provideSchema(ctx, unquote(enum.schema))
		p.add(fmt.Sprintf("CREATE TYPE %s AS ENUM (%s)", enum.qualified(), strings.Join(texts, ", ")))
		return true, err
	}
	var existing []string
	if err := json.Unmarshal([]byte(rows[0][1]), &existing); err != nil || rows[0][0] != "e" {
		return false, err
	}
	// From the last, so that the label after each new one exists.
	for i, label := range slices.Backward(labels) {
		if slices.Contains(existing, label) {
			continue
		}
		statement := fmt.Sprintf("ALTER TYPE %s ADD VALUE IF NOT EXISTS %s", enum.qualified(), PostgreSQL.Text(label))
		if i+1 < len(labels) {
			statement += " BEFORE " + PostgreSQL.Text(labels[i+1])
		}
		p.add(statement)
		p.plan.CommitAfter = true
	}
	return true, nil
}

func unquote(identifier string) string {
	if inner, quoted := strings.CutPrefix(identifier, `"`); quoted {
		return strings.ReplaceAll(strings.TrimSuffix(inner, `"`), `""`, `"`)
	}
	return identifier
}
