package debezium

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/transform"
)

// timezone is TimezoneConverter.
type timezone struct {
	zone
	rules    []zoneRule
	excludes bool
}

// zoneRule is one entry of include.list or exclude.list.
type zoneRule struct {
	scope, name string // The scope is "topic", "source" for a table, or empty for either.
	field       string // Empty for all.
}

func newTimezone(transform.Use) transform.Transformer { return &timezone{} }

func (t *timezone) Properties() config.Group {
	zones := config.NewParser(config.TypeString, "a zone such as Europe/Berlin, or an offset such as +08:00", parseZone)
	rules := config.NewParser(config.TypeList, "entries such as source:table, source:table:field or topic:name:field", parseZoneRules)
	return config.Group{Properties: []config.Property{{
		Name: "converted.timezone", Required: true, Value: zones.Then(func(location *time.Location) { t.zone = zone{location} }),
		Help: "A timestamp with a zone is shown in this one. One without is taken to be in it, and becomes UTC.",
	}, {
		Name: "include.list", Excludes: "exclude.list", Value: rules.Into(&t.rules),
		Help: "The tables, topics or fields to convert. A field may start with `before.`, `after.` or `source.`.",
	}, {
		Name: "exclude.list", Value: rules.Then(func(listed []zoneRule) { t.rules, t.excludes = listed, true }),
		Help: "Those not to convert.",
	}}}
}

// parseZoneRules lets a scope hold for the entries that follow it, as Debezium does.
func parseZoneRules(text string) ([]zoneRule, error) {
	var rules []zoneRule
	var scope string
	for _, entry := range config.Split(text, ",") {
		parts := config.Split(entry, ":")
		if len(parts) > 1 && (parts[0] == "source" || parts[0] == "topic") {
			scope, parts = parts[0], parts[1:]
		}
		if len(parts) == 0 || len(parts) > 2 {
			return nil, fmt.Errorf("%.100q is not", entry)
		}
		rules = append(rules, zoneRule{scope, parts[0], strings.Join(parts[1:], "")})
	}
	return rules, nil
}

func (t *timezone) Apply(shape plan.Shape) ([]plan.Shape, error) {
	if !isEvent(shape.Value) {
		return transform.Unchanged(shape)
	}
	if len(t.rules) == 0 {
		return t.convert(shape, nil), nil
	}
	return givenText(shape.Topic, func(topic string) ([]plan.Shape, error) {
		return givenText(shape.Value.At("source", "table").Expr, func(table string) ([]plan.Shape, error) {
			fields, listed := t.listedFields(topic, table)
			if listed == t.excludes && len(fields) == 0 {
				return transform.Unchanged(shape)
			}
			return t.convert(shape, fields), nil
		})
	})
}

// listedFields takes the rules of the first scope that has any for a record.
func (t *timezone) listedFields(topic, table string) (fields []string, listed bool) {
	for _, wanted := range [][2]string{{"topic", topic}, {"source", table}, {"", topic}, {"", table}} {
		for _, rule := range t.rules {
			if wanted != [2]string{rule.scope, rule.name} {
				continue
			}
			if listed = true; rule.field != "" {
				fields = append(fields, rule.field)
			}
		}
		if listed {
			break
		}
	}
	return fields, listed
}

// convert touches the event's source only if a field of that is listed.
func (t *timezone) convert(shape plan.Shape, fields []string) []plan.Shape {
	namesSource := slices.ContainsFunc(fields, func(name string) bool { return strings.HasPrefix(name, "source.") })
	return transform.Value.With(shape, mapFields(shape.Value, func(part plan.Member) plan.Node {
		isRow := part.Name == "before" || part.Name == "after"
		if !isStruct(part.Node) || !isRow && (part.Name != "source" || !namesSource) {
			return part.Node
		}
		return mapFields(part.Node, func(member plan.Member) plan.Node {
			listed := slices.Contains(fields, part.Name+"."+member.Name) || isRow && slices.Contains(fields, member.Name)
			conversion := t.conversion(member, isRow)
			if conversion == nil || len(fields) > 0 && listed == t.excludes {
				return member.Node
			}
			return plan.Node{Schema: member.Schema, Expr: plan.Call{Of: member.OrDefault().Expr, Func: conversion}}
		})
	}))
}
