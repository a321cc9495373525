package server

import (
	"cmp"
	"crypto/tls"
	"math"
	"time"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

const exposeProperty = "rowtide.api.allow.unauthenticated"

// settings is the part of a worker's file that connectors do not inherit.
type settings struct {
	listeners        []endpoint
	legacy           endpoint // From rest.host.name and rest.port.
	advertised       endpoint
	advertisedScheme string
	https            broker.Properties // Those under listeners.https.
	serverTLS        *tls.Config       // Nil unless a listener is https.
	peerTLS          *tls.Config
	logins           rest.Logins
	basicAuth        bool // From rest.extension.classes.
	jaasFile         string
	exposed          bool
	echoSecrets      bool
	withoutAdmin     bool
	javaConfigs      string
	configTopic      broker.Topic
	offsetsFile      string
	session          time.Duration
}

// Properties declares the part of a worker's file that this package reads.
func Properties() config.Declarations { return new(settings).properties() }

func (s *settings) properties() config.Declarations {
	return config.Declarations{s.apiProperties(), s.loginProperties(), s.storageProperties(), s.clusterProperties(), javaProperties()}
}

func (s *settings) apiProperties() config.Group {
	port := config.Between[uint16](0, 65535)
	noListeners := config.NewParser(config.TypeList, "empty, because /admin cannot have a listener of its own",
		func(text string) (bool, error) {
			if text != "" {
				return false, config.ErrInvalid
			}
			return true, nil
		})
	return config.Group{Title: "REST API", Properties: []config.Property{{
		Name: "listeners", Value: config.ListOf(listenerURL).Into(&s.listeners), Importance: config.High,
		Help: "Where the API listens, by default `http://127.0.0.1:8083`. Without a login, an empty host means loopback and " +
			"any other address is refused, unless `" + exposeProperty + "` is set.",
	}, {
		Name: httpsPrefix + "<setting>", Value: config.Collect(&s.https, ""),
		Help: "The `ssl.*` properties of https listeners and of calls to other workers, with `ssl.client.auth`. If there is none, " +
			"the worker's own `ssl.*` apply.",
	}, {
		Name: exposeProperty, Default: "false", Value: config.Bool.Into(&s.exposed), Importance: config.High,
		Help: "Lets an API that has no login listen beyond loopback and answer to any host name.",
	}, {
		Name: "rowtide.api.echo.secrets", Default: "false", Value: config.Bool.Into(&s.echoSecrets),
		Help: "Returns the secrets in connectors' configs to admins unmasked, for tools that compare them with what they sent.",
	}, {
		Name: "rest.host.name", Value: config.Text.Into(&s.legacy.host),
		Help: "The host to listen on if `listeners` is not set.",
	}, {
		Name: "rest.port", Default: "8083", Value: port.Into(&s.legacy.port),
		Help: "The port to listen on if `listeners` is not set.",
	}, {
		Name: "rest.advertised.host.name", Value: config.Text.Into(&s.advertised.host),
		Help: "The host in `worker_id`, at which other workers call this one, if not that of the advertised listener.",
	}, {
		Name: "rest.advertised.port", Value: port.Into(&s.advertised.port),
		Help: "The port in `worker_id`, if not that of the advertised listener.",
	}, {
		Name: "rest.advertised.listener", Value: config.Text.Into(&s.advertisedScheme),
		Help: "Whether other workers call this one by `http` or `https`. The default is `https` if a listener has it.",
	}, {
		Name: "admin.listeners", Value: noListeners.OrEmpty().Into(&s.withoutAdmin),
		Help: "If it is set and empty, the calls under `/admin` are turned off.",
	}}}
}

func (s *settings) storageProperties() config.Group {
	return config.Group{Title: "Stored configs", Properties: []config.Property{{
		Name: "config.storage.topic", Value: config.TopicName.Into(&s.javaConfigs), Importance: config.High,
		Help: "Kafka Connect's topic of configs, which is never written. Rowtide's has this name after `_rowtide-`.",
	}, {
		Name: "config.storage.replication.factor", Default: "-1",
		Value: kafka.ReplicationFactor.Into(&s.configTopic.ReplicationFactor),
		Help:  "The replicas of Rowtide's topic, if it has to be created.",
	}, {
		Name: "config.storage.<setting>", Value: config.Collect(&s.configTopic.Config, ""),
		Help: "A topic-level setting of Rowtide's topic, if it has to be created.",
	}, {
		Name: "offset.storage.file.filename", Value: config.Text.Into(&s.offsetsFile),
		Help: "A standalone worker's file of positions. Those that Kafka lacks are copied there. It is never written.",
	}}}
}

func (s *settings) clusterProperties() config.Group {
	var milliseconds int32
	return config.Group{Title: "Cluster", Properties: []config.Property{{
		Name: "session.timeout.ms", Default: "10000", Value: config.Between[int32](1000, math.MaxInt32).Into(&milliseconds),
		Help: "How long a worker may be silent before the others take over its connectors. Brokers accept 6000 or more by default.",
	}}, Finish: func(*config.Report) { s.session = time.Duration(milliseconds) * time.Millisecond }}
}

func javaProperties() config.Group {
	group := config.Group{Title: "Kafka Connect's machinery"}
	accept := func(help string, names ...string) {
		for _, name := range names {
			group.Properties = append(group.Properties,
				config.Property{Name: name, Value: config.Text.WithoutEffect(), Help: help})
		}
	}
	accept("Rowtide loads no plug-ins.", "plugin.path", "plugin.discovery")
	accept("Statuses are in Rowtide's topic of configs, and Kafka Connect's topic of them is never written.", "status.storage.<setting>")
	accept("The position is stored with every commit.", "offset.flush.interval.ms", "offset.flush.timeout.ms")
	accept("Rowtide's own records are always JSON.", "internal.key.converter", "internal.value.converter",
		"internal.key.converter.<setting>", "internal.value.converter.<setting>")
	accept("Workers share connectors by a protocol of Rowtide's own, which needs no tuning.", "connect.protocol",
		"heartbeat.interval.ms", "rebalance.timeout.ms", "scheduled.rebalance.max.delay.ms", "worker.sync.timeout.ms",
		"worker.unsync.backoff.ms", "inter.worker.<setting>")
	accept("A stopping connector has five seconds to commit.", "task.shutdown.graceful.timeout.ms")
	accept("Active topics are always tracked, and may be reset.", "topic.tracking.enable", "topic.tracking.allow.reset")
	accept("Web pages from other origins are always refused.", "access.control.allow.origin", "access.control.allow.methods")
	accept("Replies carry only Rowtide's own headers.", "response.http.headers.config")
	accept("There is no JMX.", "metric.reporters", "metrics.<setting>")
	accept("It tunes the Java client.", "request.timeout.ms", "retry.backoff.ms", "retry.backoff.max.ms",
		"reconnect.backoff.ms", "reconnect.backoff.max.ms", "connections.max.idle.ms", "client.dns.lookup",
		"send.buffer.bytes", "receive.buffer.bytes")
	return group
}

// storeTopic names Rowtide's topic after Kafka Connect's, or else after a group.id that is not the default.
func (s *settings) storeTopic(group string) broker.Topic {
	derived := "configs"
	if group != "rowtide" {
		derived = connector.TopicPrefix(group) + "-configs"
	}
	topic := s.configTopic
	topic.Name = "_rowtide-" + cmp.Or(s.javaConfigs, derived)
	return topic
}
