package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

// RefuseJavaWorkers returns an error if Kafka Connect workers are members of a group.
func RefuseJavaWorkers(ctx context.Context, admin *kadm.Client, group string) error {
	// Describing a group makes a new cluster create its consumer offsets topic, which takes seconds. Listing does not.
	listed, err := admin.ListGroups(ctx)
	if err != nil {
		return fmt.Errorf("list groups: %w", broker.Classify(err))
	}
	if listed[group].ProtocolType != "connect" {
		return nil
	}
	described, err := admin.DescribeGroups(ctx, group)
	if err := errors.Join(err, described.Error()); err != nil {
		return fmt.Errorf("describe group %s: %w", group, broker.Classify(err))
	}
	var workers []string
	for _, member := range described[group].Members {
		workers = append(workers, member.ClientID+" on "+strings.TrimPrefix(member.ClientHost, "/"))
	}
	if len(workers) == 0 {
		return nil
	}
	return fault.Operator.Errorf("group.id %s has live Kafka Connect workers (%s), and Rowtide cannot share connectors "+
		"with them; stop them first (one that was killed stays a member until its session.timeout.ms has passed), "+
		"or give this worker another group.id and other storage topics", group, strings.Join(workers, ", "))
}

// JavaConnectors returns the names of the connectors in a Kafka Connect config topic, sorted.
func JavaConnectors(ctx context.Context, client broker.Properties, topic string) ([]string, error) {
	names := map[string]bool{}
	err := broker.ReadToEnd(ctx, client, topic, func(record *kgo.Record) {
		name, isConnector := strings.CutPrefix(string(record.Key), "connector-")
		if isConnector && record.Value != nil {
			names[name] = true
		} else if isConnector {
			delete(names, name)
		}
	})
	return slices.Sorted(maps.Keys(names)), err
}
