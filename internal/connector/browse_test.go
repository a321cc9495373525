package connector

import (
	"testing"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format/avro"
	"github.com/rowtide/rowtide/internal/format/text"
)

func TestTopicIsReadWithItsWritersConvertersOrElseTheWorkersRegistry(t *testing.T) {
	defaults, _ := NewDefaults(config.Values{
		bootstrapServers: "localhost:9092", "key.converter": stringConverter,
		"value.converter": avroConverter, "value.converter.schema.registry.url": "http://localhost:8081",
	})
	foreign := defaults.Browser().convertersOf(nil)
	if _, lends := foreign.Value.(browse.Registry); !lends || foreign.Key != nil {
		t.Errorf("a topic that no connector writes has %#v", foreign)
	}
	own := defaults.Browser().convertersOf([]config.Values{{"connector.class": "unknown"}, {
		"name": "shop", "connector.class": "PostgresConnector", "topic.prefix": "shop",
		"database.hostname": "localhost", "database.user": "shop", "database.dbname": "shop",
	}})
	if _, isAvro := own.Value.(avro.Converter); !isAvro || own.Key != (text.Format{}) {
		t.Errorf("a connector's topic has %#v", own)
	}

	direct, _, err := BrowserAt("kafka://localhost/orders?schema.registry.url=http://localhost:8081")
	if _, lends := direct.convertersOf(nil).Key.(browse.Registry); err != nil || !lends {
		t.Errorf("a URL's registry is not used: %v", err)
	}
}
