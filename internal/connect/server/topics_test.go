package server

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/test/servers"
)

func TestNoClustersSecretsCanBeReadFromItsTopic(t *testing.T) {
	address, _ := startBroker(t)
	var last *worker
	for _, group := range []string{"other", "own"} {
		connector := shop(t, "STOPPED")
		connector.Values["database.password"] = "hunter2"
		last = startWorker(t, "distributed", address, config.Values{"group.id": group, "config.storage.topic": group}, connector)
		last.await("GET /connectors/shop/status", "", "200 ")
	}
	api, err := client.New(last.url, client.Access{})
	servers.Must(t, err)
	for _, topic := range []string{"_rowtide-other", "_rowtide-own"} {
		var secrets []string
		servers.Must(t, broker.ReadToEnd(t.Context(), broker.Properties{"bootstrap.servers": address}, topic, func(record *kgo.Record) {
			if _, secret, found := strings.Cut(string(record.Value), `"secret":`); found {
				secrets = append(secrets, strings.Trim(secret, `"}`))
			}
		}))
		var shown strings.Builder
		for _, query := range []browse.Query{{}, {Bare: true, Unwrap: true}} {
			servers.Must(t, api.PrintRecords(t.Context(), &shown, topic, query))
		}
		if len(secrets) == 0 || !strings.Contains(shown.String(), `"op":"withheld","key":{"kind":"connector","connector":"shop"}`) {
			t.Fatalf("%s has %d secrets, and gave %s", topic, len(secrets), &shown)
		}
		for _, secret := range append(secrets, "hunter2") {
			if strings.Contains(shown.String(), secret) {
				t.Errorf("%s gave away a secret: %s", topic, &shown)
			}
		}
	}
}
