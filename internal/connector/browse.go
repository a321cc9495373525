package connector

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/avro"
	topics "github.com/rowtide/rowtide/internal/source/kafka"
)

// ErrNoKafka says that a worker has no topics to browse.
var ErrNoKafka = errors.New("this worker has no " + bootstrapServers + ", so it has no topics; it runs only direct pipelines")

// Browser shows the topics of a worker's Kafka, with the worker's login and converters.
type Browser struct{ worker *Defaults }

// Browser connects to nothing.
func (d *Defaults) Browser() Browser { return Browser{d} }

// BrowserAt returns the browser for kafka://host/topic, and that topic. Beside the client's properties, the URL's query may have a
// schema.registry.url.
func BrowserAt(address string) (Browser, string, error) {
	const registryProperty = "schema.registry.url"
	settings, err := topics.ParseURL(address)
	if err != nil {
		return Browser{}, "", err
	}
	if len(settings.Topics) > 1 {
		return Browser{}, "", errors.New("give one topic in the Kafka URL")
	}
	worker := &Defaults{Client: settings.Client}
	if registry := settings.Client[registryProperty]; registry != "" {
		for _, part := range keyOrValue {
			worker.converters[part] = converterChoice{avroConverter, config.Values{parts[part].property + "." + registryProperty: registry}}
		}
	}
	return worker.Browser(), settings.Topics[0], nil
}

// Redact keeps the worker's secrets out of an error.
func (b Browser) Redact(err error) error { return b.worker.secrets.RedactError(err) }

func (b Browser) cluster() (browse.Cluster, error) {
	if !b.worker.HasKafka() {
		return browse.Cluster{}, ErrNoKafka
	}
	var report config.Report
	client := b.worker.layer("consumer", b.worker.clients.consumer, nil, &report)
	return browse.Cluster{Client: client}, report.Problems.Err()
}

// List is that of browse.Cluster.
func (b Browser) List(ctx context.Context, names ...string) ([]browse.Topic, error) {
	cluster, err := b.cluster()
	if err != nil {
		return nil, b.Redact(err)
	}
	listed, err := cluster.List(ctx, names...)
	return listed, b.Redact(err)
}

// Open finds a topic, given the configs of the connectors that have used it.
func (b Browser) Open(ctx context.Context, topic string, users ...config.Values) (*browse.Reader, error) {
	cluster, err := b.cluster()
	if err != nil {
		return nil, b.Redact(err)
	}
	reader, err := cluster.Open(ctx, topic, b.convertersOf(users))
	return reader, b.Redact(err)
}

// convertersOf believes the topic's writer. A reader's converters, and the worker's, only lend their registry.
func (b Browser) convertersOf(users []config.Values) browse.Converters {
	var report config.Report // A default that is not supported leaves each record to show its notation.
	var none converters
	known := browse.Converters{
		Key:   registryOf(none.choose(keyPart, scope{worker: b.worker}, &report), nil),
		Value: registryOf(none.choose(valuePart, scope{worker: b.worker}, &report), nil),
	}
	for _, values := range users {
		user, _ := b.worker.Parse(values)
		if user == nil {
			continue
		}
		if writer, writes := user.sink.(*topicSink); writes {
			return browse.Converters{Key: readerOf(writer.settings.Key), Value: readerOf(writer.settings.Value)}
		}
		if reader, reads := user.source.(*topicSource); reads {
			known = browse.Converters{Key: registryOf(reader.settings.Key, known.Key), Value: registryOf(reader.settings.Value, known.Value)}
		}
	}
	return known
}

func readerOf(writer format.Format) format.Reader {
	reader, _ := writer.(format.Reader)
	return reader
}

func registryOf(reader, otherwise format.Reader) format.Reader {
	if converter, isAvro := reader.(avro.Converter); isAvro && converter.Registry != nil {
		return browse.Registry{Converter: converter}
	}
	return otherwise
}

// readTopics shows the worker's Kafka to a function, once for each of some topics.
func (d *Defaults) readTopics(topics []string, read func(client *kgo.Client, topic string) error) error {
	if len(topics) == 0 || !d.HasKafka() {
		return nil
	}
	client, err := d.Client.Connect()
	if err != nil {
		return d.secrets.RedactError(err)
	}
	defer client.Close()
	for _, topic := range topics {
		if err := read(client, topic); err != nil {
			return d.secrets.RedactError(err)
		}
	}
	return nil
}
