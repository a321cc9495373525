package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
)

// clients make every request but those that carry records. Connect lets each log in as another user; mostly they are
// one client.
type clients struct {
	control  *kgo.Client // Logs in as the producer does.
	admin    *kgo.Client
	consumer *kgo.Client
}

func (o Offsets) connect() (clients, error) {
	control, err := o.Client.Connect()
	if err != nil {
		return clients{}, err
	}
	connectAs := func(properties broker.Properties) (*kgo.Client, error) {
		if maps.Equal(properties, o.Client) {
			return control, nil
		}
		return properties.Connect()
	}
	admin, adminErr := connectAs(o.adminUser())
	consumer, consumerErr := connectAs(o.consumerUser())
	c := clients{control, admin, consumer}
	if err := cmp.Or(adminErr, consumerErr); err != nil {
		c.close()
		return clients{}, err
	}
	return c, nil
}

func (c clients) close() {
	for _, client := range []*kgo.Client{c.admin, c.consumer} {
		if client != nil && client != c.control {
			client.Close()
		}
	}
	c.control.Close()
}

func (o Offsets) adminUser() broker.Properties {
	if o.Admin == nil {
		return o.Client
	}
	return o.Admin
}

func (o Offsets) consumerUser() broker.Properties {
	if o.Consumer == nil {
		return o.Client
	}
	return o.Consumer
}

// withGrant adds the command that grants an ACL to an error that comes from lacking one.
func withGrant(err error, user broker.Properties, resource broker.Resource, operations ...kmsg.ACLOperation) error {
	if errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		return fmt.Errorf("%w; run: %s", err, user.Grant(resource, operations...))
	}
	return err
}

func (o Offsets) explainRead(err error) error {
	return withGrant(err, o.consumerUser(), broker.TopicResource(o.Topic.Name), kmsg.ACLOperationRead)
}

func (o Offsets) explainCreate(err error) error {
	if errors.Is(err, kerr.InvalidReplicationFactor) {
		return fmt.Errorf("%w; lower offset.storage.replication.factor", err)
	}
	return withGrant(err, o.adminUser(), broker.TopicResource(o.Topic.Name),
		kmsg.ACLOperationCreate, kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
}
