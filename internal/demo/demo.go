// Package demo is a whole pipeline to watch and poke at: a real PostgreSQL with live writes, an embedded broker, and an
// ordinary worker between them, which also keeps a replica. Nothing of it outlives Run.
package demo

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/server"
)

// Options configure the demo.
type Options struct {
	// KafkaPort and APIPort are preferences: a port that is taken gives way to a free one.
	KafkaPort, APIPort int
	// Server is completed with the worker's and the connectors' configs.
	Server server.Options
	Output io.Writer
	Colour bool
}

// Run runs the demo until ctx ends.
func Run(ctx context.Context, options Options) error {
	screen := display{options.Output, options.Colour}
	database, err := startPostgres(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(stream(ctx, database, screen, options), database.remove()); err != nil {
		return err
	}
	return screen.print("\nThe database, the broker and the worker are gone.\n")
}

func stream(ctx context.Context, database *postgres, screen display, options Options) error {
	kafkaPort, err := freePort(ctx, options.KafkaPort)
	if err != nil {
		return err
	}
	broker, err := startBroker(kafkaPort, filepath.Join(database.folder, "kafka"))
	if err != nil {
		return err
	}
	defer broker.Close()

	apiPort, err := freePort(ctx, options.APIPort)
	if err != nil {
		return err
	}
	options.Server.Worker = config.Values{"bootstrap.servers": address(kafkaPort), "listeners": "http://" + address(apiPort)}
	options.Server.Connectors = []config.Document{{Values: topicsConfig(database)}, {Values: replicaConfig(database)}}
	worker, err := server.Listen(ctx, options.Server)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return worker.Run(ctx) })
	group.Go(func() error {
		keepShop(ctx, database.url(databaseName), options.Server.Loggers.Named("rowtide.demo"))
		return nil
	})
	group.Go(func() error {
		if err := screen.print(welcome(screen, database, address(kafkaPort), worker.URL())); err != nil {
			return err
		}
		return follow(ctx, address(kafkaPort), screen)
	})
	return group.Wait()
}

func topicsConfig(database *postgres) config.Values {
	const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"
	return sourceConfig(database, config.Values{
		"name":                           databaseName,
		"decimal.handling.mode":          "string",
		"key.converter":                  jsonConverter,
		"key.converter.schemas.enable":   "false",
		"value.converter":                jsonConverter,
		"value.converter.schemas.enable": "false",
	})
}

func replicaConfig(database *postgres) config.Values {
	return sourceConfig(database, config.Values{"name": replicaName, "sink.url": database.url(replicaName)})
}

func sourceConfig(database *postgres, own config.Values) config.Values {
	values := config.Values{
		"connector.class":   "io.debezium.connector.postgresql.PostgresConnector",
		"topic.prefix":      databaseName,
		"database.hostname": loopback,
		"database.port":     strconv.Itoa(database.port),
		"database.user":     databaseName,
		"database.password": database.password,
		"database.dbname":   databaseName,
	}
	maps.Copy(values, own)
	return values
}

// follow prints what an ordinary consumer reads, also from the topics of tables that the user adds.
func follow(ctx context.Context, broker string, screen display) error {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumeRegex(), kgo.ConsumeTopics(`^demo\.`), kgo.MetadataMinAge(time.Second), kgo.MetadataMaxAge(time.Second))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for ctx.Err() == nil {
		for record := range consumer.PollFetches(ctx).RecordsAll() {
			if err := screen.change(record); err != nil {
				return err
			}
		}
	}
	return nil
}
