package kafka

import (
	"math"
	"regexp"
	"slices"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/config"
)

const (
	topicsProperty     = "topics"
	patternProperty    = "topics.regex"
	deadLetterProperty = "errors.deadletterqueue.topic.name"
	replicasProperty   = "errors.deadletterqueue.topic.replication.factor"

	topicNameRule = "at most 249 ASCII letters, digits, dots, underscores and hyphens"
)

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func invalidTopicName(name string) bool { return !topicName.MatchString(name) }

// Properties declares the properties that every sink connector has.
func (s *Settings) Properties() config.Group {
	const retried = "An outage is retried for ever, at most five seconds apart."
	return config.Group{Title: "Topics and bad records", Finish: s.finish, Properties: []config.Property{{
		Name: topicsProperty, Prompt: "Topics", Importance: config.High, Excludes: patternProperty,
		Value: config.ListOf(config.TopicName).Into(&s.Topics),
		Help:  "The topics to read. One that does not exist yet is waited for.",
	}, {
		Name: patternProperty, Importance: config.High, Value: config.Regex.Into(&s.TopicPattern),
		Help: "Reads each topic whose whole name matches, including those that are created later.",
	}, {
		Name: "tasks.max", Default: "1", Importance: config.Medium, Value: config.AtLeast(1).Into(&s.Tasks),
		Help: "How many partitions are decoded at once, and the most workers of a cluster among which the topics are divided.",
	}, {
		Name: "errors.tolerance", Default: "none", Importance: config.Medium,
		Value: config.Named(config.As("none", false), config.As("all", true)).Into(&s.Errors.Tolerate),
		Help:  "With `all`, a record that cannot be read or stored is skipped, and counted in the status.",
	}, {
		Name: deadLetterProperty, Importance: config.Medium, Value: config.TopicName.Into(&s.Errors.Topic),
		Help: "The topic that gets a copy of each skipped record.",
	}, {
		Name: replicasProperty, Default: "-1",
		Value: config.Between[int16](broker.Default, math.MaxInt16).Into(&s.Errors.ReplicationFactor),
		Help:  "The replicas of that topic, if it has to be created. -1 leaves it to the broker. Kafka Connect's default is 3.",
	}, {
		Name: "errors.deadletterqueue.context.headers.enable", Default: "false",
		Value: config.Bool.Into(&s.Errors.ContextHeaders),
		Help:  "Adds the `__connect.errors.*` headers to each copy, which say where it came from and what was wrong.",
	}, {
		Name: "errors.log.enable", Default: "false", Value: config.Bool.Into(&s.Errors.LogEach),
		Help: "Logs every skipped record. Otherwise the first 100 are logged, and then every 1,000th.",
	}, {
		Name: "errors.log.include.messages", Default: "false", Value: config.Bool.Into(&s.Errors.LogContents),
		Help: "Adds a skipped record's key and value to the log.",
	},
		config.NoEffect("errors.retry.timeout", config.Long, retried),
		config.NoEffect("errors.retry.delay.max.ms", config.Long, retried),
	}}
}

func (s *Settings) finish(report *config.Report) {
	if len(s.Topics) == 0 && s.TopicPattern.Empty() {
		report.Reject(topicsProperty, "%s or %s is required", topicsProperty, patternProperty)
	}
	s.Topics = slices.Compact(slices.Sorted(slices.Values(s.Topics)))
	if s.Errors.Topic == "" {
		return
	}
	if read, _ := s.subscribes(s.Errors.Topic); read {
		report.Reject(deadLetterProperty, "%s names a topic that the connector reads; choose another", deadLetterProperty)
	}
	if !s.Errors.Tolerate {
		report.Warn("%s has no effect without errors.tolerance=all", deadLetterProperty)
	}
}
