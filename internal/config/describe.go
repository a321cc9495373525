package config

import (
	"cmp"
	"slices"
	"strings"
)

// Definition describes a property as Kafka Connect's REST API does.
type Definition struct {
	Name          string   `json:"name"`
	Type          Type     `json:"type"`
	Required      bool     `json:"required"`
	Default       *string  `json:"default_value"`
	Importance    string   `json:"importance"`
	Documentation string   `json:"documentation"`
	Group         string   `json:"group"`
	OrderInGroup  int      `json:"order_in_group"`
	Width         string   `json:"width"`
	DisplayName   string   `json:"display_name"`
	Dependents    []string `json:"dependents"`
}

// Validation is the reply to a request to validate a config.
type Validation struct {
	Class      string    `json:"name"`
	ErrorCount int       `json:"error_count"`
	Groups     []string  `json:"groups"`
	Configs    []Verdict `json:"configs"`
	// Warnings is Rowtide's addition.
	Warnings []string `json:"warnings,omitempty"`
}

// Verdict is one property's part of a Validation.
type Verdict struct {
	Definition Definition `json:"definition"`
	Value      struct {
		Name              string   `json:"name"`
		Value             *string  `json:"value"`
		RecommendedValues []string `json:"recommended_values"`
		Errors            []string `json:"errors"`
		Visible           bool     `json:"visible"`
	} `json:"value"`
}

// Definitions describes the properties. It leaves out families, for which a form has no field to offer.
func (d Declarations) Definitions() []Definition {
	var definitions []Definition
	for _, verdict := range d.Validation("", nil, Report{}).Configs {
		definitions = append(definitions, verdict.Definition)
	}
	return definitions
}

// Validation lays out the report on a config of a class, with secrets masked.
func (d Declarations) Validation(class string, values Values, report Report) Validation {
	validation := Validation{Class: class, ErrorCount: len(report.Problems), Groups: []string{}, Warnings: report.Warnings}
	masked := d.Masked(values)
	places, sizes := map[string]int{}, map[string]int{}
	add := func(group string, property *Property) {
		if !slices.Contains(validation.Groups, group) {
			validation.Groups = append(validation.Groups, group)
		}
		sizes[group]++
		places[property.Name] = len(validation.Configs)
		validation.Configs = append(validation.Configs, property.verdict(group, sizes[group], masked))
	}
	for group, property := range d.all() {
		if !property.isFamily() {
			add(group, property)
		}
	}
	for _, problem := range report.Problems {
		if _, found := places[problem.Property]; !found {
			add("Other", &Property{Name: problem.Property, Value: Text.Checked()})
		}
		value := &validation.Configs[places[problem.Property]].Value
		value.Errors = append(value.Errors, problem.Message)
	}
	return validation
}

func (p *Property) verdict(group string, order int, masked Values) Verdict {
	importance := [...]string{Low: "LOW", Medium: "MEDIUM", High: "HIGH"}[p.Importance]
	if p.Required {
		importance = "HIGH"
	}
	prefix := [...]string{withoutEffect: "Has no effect. ", refused: "Not supported. "}[p.Value.status]
	verdict := Verdict{Definition: Definition{
		Name: p.Name, Type: p.Value.kind, Required: p.Required, Default: nullable(p.Default), Importance: importance,
		Documentation: prefix + strings.ReplaceAll(p.Help, "`", ""), Group: group, OrderInGroup: order,
		Width: "MEDIUM", DisplayName: p.Name, Dependents: []string{},
	}}
	text := masked[p.Name]
	for _, name := range p.OldNames {
		text = cmp.Or(text, masked[name])
	}
	verdict.Value.Name, verdict.Value.Value = p.Name, nullable(cmp.Or(text, p.Default))
	verdict.Value.RecommendedValues = append([]string{}, p.Value.choices...)
	verdict.Value.Errors = []string{}
	verdict.Value.Visible = p.Value.status == honoured || text != ""
	return verdict
}

func nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
