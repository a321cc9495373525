package kafka_test

import (
	"fmt"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/kafka"
	"github.com/rowtide/rowtide/test/servers"
)

func TestURLGivesServersTopicsAndClientProperties(t *testing.T) {
	settings, err := kafka.ParseURL("kafka://one,[::1]:9093/shop.a,shop.b?auto.offset.reset=latest")
	servers.Must(t, err)
	expectEqual(t, append(settings.Topics, fmt.Sprint(settings.Client)),
		"shop.a", "shop.b", "map[auto.offset.reset:latest bootstrap.servers:one:9092,[::1]:9093]")

	for url, cause := range map[string]string{
		"kafka://one":                       "needs a host and a topic",
		"kafka:///a":                        "needs a host and a topic",
		"kafka://one/a/b":                   "not a topic's name",
		"kafka://user:secret@one/a":         "sasl.jaas.config",
		"kafka://one/a?isolation.level=any": "read_committed",
	} {
		_, err := kafka.ParseURL(url)
		expectFault(t, err, fault.Operator, cause)
	}
}

func TestSubscriptionIsValidated(t *testing.T) {
	for cause, values := range map[string]config.Values{
		"topics or topics.regex is required": {},
		"topics.regex":                       {"topics": "a", "topics.regex": "b"},
		"a topic that the connector reads":   {"topics.regex": "shop.*", "errors.deadletterqueue.topic.name": "shop-dead"},
	} {
		report := config.Declarations{new(kafka.Settings).Properties()}.Apply(values, config.Providers{})
		expectFault(t, report.Problems.Err(), fault.Operator, cause)
	}
}
