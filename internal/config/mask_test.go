package config

import (
	"strings"
	"testing"
)

func TestMaskedHidesSecretsAndKeepsReferences(t *testing.T) {
	got := new(sample).properties().Masked(Values{
		"host": "db", "login": "a", "client.sasl.jaas.config": `password="${env:A}"`, "client.ssl.keystore.key": "b",
		"client.ssl.key.password": "${file:/a:b}", "databse.passwd": "c", "client.ssl.keystore.location": "/k",
	})
	equal(t, got, Values{
		"host": "db", "login": Mask, "client.sasl.jaas.config": Mask, "client.ssl.keystore.key": Mask,
		"client.ssl.key.password": "${file:/a:b}", "databse.passwd": Mask, "client.ssl.keystore.location": "/k",
	})
}

func TestMaskKeepsTheStoredSecretOnlyForTheSameServer(t *testing.T) {
	declarations := new(sample).properties()
	stored := Values{"host": "db", "login": "a", "delimiter": "-"}

	got, err := declarations.Unmasked(Values{"host": "db", "login": Mask, "delimiter": Mask, "exactly.once.support": "required"}, stored)
	equal(t, err, nil)
	equal(t, got, Values{"host": "db", "login": "a", "delimiter": Mask, "exactly.once.support": "required"})

	for cause, submitted := range map[string]Values{
		"host has changed":                     {"host": "other", "login": Mask},
		"port has changed":                     {"host": "db", "port": "1", "login": Mask},
		"client.bootstrap.servers has changed": {"host": "db", "client.bootstrap.servers": "other:1", "login": Mask},
		"no value is stored":                   {"host": "db", "client.password": Mask},
	} {
		if _, err := declarations.Unmasked(submitted, stored); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Unmasked(%v) = %v; want %q", submitted, err, cause)
		}
	}
}
