package sink

import (
	"errors"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
)

// URLProperty names the server in the config of every class.
const URLProperty = "connection.url"

const passwordProperty = "connection.password"

// TypePrefix starts the properties that choose the types of columns in a sink of tables. SCHEMA.TABLE.COLUMN follows it.
const TypePrefix = "column.type."

// ConnectionProperties declares a class's own URLProperty, and the login that goes with it.
func ConnectionProperties(url config.Property, user, password *string) []config.Property {
	return []config.Property{url, {
		Name: "connection.username", Prompt: "User", OldNames: []string{"connection.user"}, Importance: config.High,
		Value: config.Text.Into(user),
		Help:  "The user to log in as, in place of any that the URL names.",
	}, {
		Name: passwordProperty, Prompt: "Password", Importance: config.High, Value: config.Password.OrEmpty().Into(password),
		Help: "The user's password.",
	}}
}

// ApplyParameters applies the properties in a mirror's URL. One that is not known is an error, since a misspelt exclusion
// must not pass.
func ApplyParameters(declared config.Declarations, parameters config.Values) error {
	report := declared.Apply(parameters, config.Providers{})
	if err := report.Problems.Err(); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), URLProperty+" is not usable: "))
	}
	if len(report.Warnings) > 0 {
		return errors.New(strings.ReplaceAll(strings.Join(report.Warnings, "\n"), " and is ignored", ""))
	}
	return nil
}
