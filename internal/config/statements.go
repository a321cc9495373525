package config

import (
	"regexp"
	"strings"
)

// Statements reads SQL statements that are separated by semicolons. Two semicolons stand for one within a statement.
var Statements = NewParser(TypeString, "", func(text string) (statements []string, _ error) {
	for _, found := range statement.FindAllString(text, -1) {
		if found = strings.TrimSpace(found); found != "" {
			statements = append(statements, strings.ReplaceAll(found, ";;", ";"))
		}
	}
	return statements, nil
})

var statement = regexp.MustCompile(`(?:[^;]|;;)+`)
