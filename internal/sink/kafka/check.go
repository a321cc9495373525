package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

const (
	exactlyOnceProperty = "exactly.once.source.support"
	timeoutProperty     = "producer.override.transaction.timeout.ms"
	offsetsProperty     = "offset.storage.topic"
)

// Check implements sink.Sink.
func (s *Sink) Check(ctx context.Context) (fault.Problems, error) {
	if problems := s.settings.Client.Validate(); len(problems) > 0 {
		return problems, nil
	}
	clients, err := s.settings.connect()
	if err != nil {
		return fault.Problems{{Property: "bootstrap.servers", Message: err.Error()}}, nil
	}
	defer clients.close()

	c := checker{Settings: &s.settings, clients: clients}
	for _, check := range []func(context.Context) error{c.reach, c.transactions, c.offsetsTopic, c.dataTopics, c.topicGroups} {
		err := check(ctx)
		if fault.ClassOf(err) == fault.Transient {
			return nil, err
		}
		if err != nil {
			c.report("bootstrap.servers", "%v", err)
			break
		}
	}
	return c.problems, nil
}

// checker collects problems. An error from one of its checks means that the rest cannot be made either.
type checker struct {
	*Settings
	clients
	brokers  []kmsg.MetadataResponseBroker
	problems fault.Problems
}

func (c *checker) report(property, format string, arguments ...any) {
	c.problems = append(c.problems, fault.Problem{Property: property, Message: fmt.Sprintf(format, arguments...)})
}

// metadata describes the brokers, and either no topic or all that the user may see.
func (c *checker) metadata(ctx context.Context, allTopics bool) (response *kmsg.MetadataResponse, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = allTopics
	if !allTopics {
		request.Topics = []kmsg.MetadataRequestTopic{}
	}
	err = broker.Retry(ctx, func(ctx context.Context) error {
		if response, err = request.RequestWith(ctx, c.control); err == nil && len(response.Brokers) == 0 {
			return kerr.BrokerNotAvailable
		}
		return err
	})
	return response, err
}

func (c *checker) reach(ctx context.Context) error {
	response, err := c.metadata(ctx, false)
	if err != nil {
		return fmt.Errorf("reach Kafka: %w", err)
	}
	c.brokers = response.Brokers
	return nil
}

func (c *checker) transactions(ctx context.Context) error {
	if !c.ExactlyOnce {
		return nil
	}
	if err := c.transactionalIDAllowed(ctx); err != nil {
		return err
	}
	const replication, longest = "transaction.state.log.replication.factor", "transaction.max.timeout.ms"
	node := strconv.Itoa(int(c.brokers[0].NodeID))
	config, err := broker.Config(ctx, c.admin, kmsg.ConfigResourceTypeBroker, node, replication, longest)
	if err != nil {
		return err
	}
	producer, err := c.Client.Producer()
	if err != nil {
		return err
	}
	limit, err := strconv.ParseInt(config[longest], 10, 64)
	if err == nil && producer.TransactionTimeout.Milliseconds() > limit {
		c.report(timeoutProperty, "the broker allows no transaction longer than %d ms; set %s to that or less",
			limit, timeoutProperty)
	}

	// Once the log exists, the setting no longer matters: too few brokers is then an outage.
	if replicas, _ := strconv.Atoi(config[replication]); replicas > len(c.brokers) {
		if log, err := broker.Describe(ctx, c.admin, "__transaction_state"); err == nil && !log.Exists() {
			c.report(exactlyOnceProperty,
				"Kafka cannot run transactions: it wants %d replicas of their log, but has %d broker(s); "+
					"set %s=%[2]d and transaction.state.log.min.isr=1 on the brokers, "+
					"or accept duplicates after a crash with %[4]s=disabled",
				replicas, len(c.brokers), replication, exactlyOnceProperty)
		}
	}
	return nil
}

// transactionalIDAllowed ends a transaction of a producer that cannot exist. Any broker looks at the ACL first, and
// then refuses.
func (c *checker) transactionalIDAllowed(ctx context.Context) error {
	id, request := c.transactionalID(), kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = id, -2, -1
	return broker.Retry(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, c.control.Broker(int(c.brokers[0].NodeID)))
		if err == nil && response.ErrorCode == kerr.TransactionalIDAuthorizationFailed.Code {
			c.report(exactlyOnceProperty, "the Kafka user may not use the transactional id %s; run: %s",
				id, c.Client.Grant(broker.TransactionalIDResource(id), kmsg.ACLOperationWrite))
		}
		return err
	})
}

func (c *checker) offsetsTopic(ctx context.Context) error {
	name := c.Topic.Name
	layout, err := broker.Describe(ctx, c.admin, name)
	switch {
	case err != nil:
	case layout.Exists():
		err = broker.CheckCompacted(ctx, c.admin, name)
	default:
		err = broker.CheckCreate(ctx, c.admin, c.Topic.Compacted())
	}
	if fault.ClassOf(err) == fault.Transient {
		return err
	}
	if err != nil {
		c.report(offsetsProperty, "%v", c.explainCreate(err))
		return nil
	}

	needs := []struct {
		client    *kgo.Client
		user      broker.Properties
		operation kmsg.ACLOperation
	}{{c.control, c.Client, kmsg.ACLOperationWrite}, {c.consumer, c.consumerUser(), kmsg.ACLOperationRead}}
	for _, need := range needs {
		denied, err := denies(ctx, need.client, name, need.operation)
		if err != nil {
			return err
		}
		if denied {
			c.report(offsetsProperty, "the Kafka user may not %s the offsets topic %s; run: %s",
				strings.ToLower(need.operation.String()), name, need.user.Grant(broker.TopicResource(name), need.operation))
		}
	}
	return nil
}

// denies asks about a topic that need not exist.
func denies(ctx context.Context, client *kgo.Client, topic string, operation kmsg.ACLOperation) (bool, error) {
	layout, err := broker.Describe(ctx, client, topic)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return true, nil
	}
	return layout.Denies(operation), err
}

// sampleTopic stands for the data topics, whose names depend on the source's tables.
func (c *checker) sampleTopic() string { return c.TopicPrefix + ".rowtide-check" }

// dataTopics is content with any sign that the user may write under the prefix, since ACLs may name each topic.
func (c *checker) dataTopics(ctx context.Context) error {
	if c.TopicPrefix == "" {
		return nil
	}
	if denied, err := denies(ctx, c.control, c.sampleTopic(), kmsg.ACLOperationWrite); err != nil || !denied {
		return err
	}
	visible, err := c.metadata(ctx, true)
	if err != nil {
		return err
	}
	for _, topic := range visible.Topics {
		writable := !broker.Layout(topic).Denies(kmsg.ACLOperationWrite)
		if writable && topic.Topic != nil && strings.HasPrefix(*topic.Topic, c.TopicPrefix) {
			return nil
		}
	}
	c.report("topic.prefix", "the Kafka user may write to no topic that starts with %s; "+
		"create the topics and grant Write on each, or run: %s",
		c.TopicPrefix, c.Client.Grant(broker.PrefixResource(c.TopicPrefix),
			kmsg.ACLOperationCreate, kmsg.ACLOperationWrite, kmsg.ACLOperationDescribeConfigs))
	return nil
}

// topicGroups has the broker judge each group's settings. Not being allowed to create topics is no problem yet: they
// may all exist.
func (c *checker) topicGroups(ctx context.Context) error {
	for _, group := range c.TopicGroups {
		err := broker.CheckCreate(ctx, c.admin, group.topic(c.sampleTopic()))
		if fault.ClassOf(err) == fault.Transient {
			return err
		}
		if misconfigured(err) {
			c.report(group.propertyFor(err), "%v", group.explain(err))
		}
	}
	return nil
}

func (g TopicGroup) propertyFor(err error) string {
	switch {
	case errors.Is(err, kerr.InvalidReplicationFactor):
		return "topic.creation." + g.Name + ".replication.factor"
	case errors.Is(err, kerr.InvalidPartitions):
		return "topic.creation." + g.Name + ".partitions"
	default:
		return "topic.creation.groups"
	}
}
