package kafka

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/pattern"
)

// The parsers of a topic's shape.
var (
	PartitionCount    = countOrDefault[int32](math.MaxInt32)
	ReplicationFactor = countOrDefault[int16](math.MaxInt16)
)

func countOrDefault[T int16 | int32](most int) config.Parser[T] {
	return config.NewParser(config.TypeInt, "a positive number, or -1 for the broker's default", func(text string) (T, error) {
		count, err := strconv.Atoi(text)
		if err != nil || count > most || count < 1 && count != broker.Default {
			return 0, config.ErrInvalid
		}
		return T(count), nil
	})
}

const defaultGroup = "default"

// topicCreation gathers the topic.creation.* properties.
type topicCreation struct {
	listed []string
	groups map[string]*TopicGroup
	// settings holds topic-level settings under "GROUP.SETTING". Both may hold dots, so only the list of groups
	// tells where to cut.
	settings map[string]string
}

// Properties declares the properties that fill TopicGroups.
func (s *Settings) Properties() config.Group {
	c := topicCreation{groups: map[string]*TopicGroup{}}
	topics := config.NewParser(config.TypeList, "regular expressions, separated by commas, in which letter case matters",
		func(text string) (pattern.List, error) { return pattern.CaseSensitive(config.Split(text, ",")...) })
	return config.Group{Title: "Topic creation", Properties: []config.Property{{
		Name: "topic.creation.groups", Value: config.List.Into(&c.listed),
		Help: "Groups of topics that are created alike. A topic belongs to the first group that includes it, or else " +
			"to the group `default`, which need not be listed.",
	}, {
		Name:  "topic.creation.<group>.include",
		Value: groupField(&c, topics, func(group *TopicGroup) *pattern.List { return &group.Topics.Include }),
		Help:  "The topics of a group.",
	}, {
		Name:  "topic.creation.<group>.exclude",
		Value: groupField(&c, topics, func(group *TopicGroup) *pattern.List { return &group.Topics.Exclude }),
		Help:  "Topics to leave out of a group.",
	}, {
		Name:  "topic.creation.<group>.partitions",
		Value: groupField(&c, PartitionCount, func(group *TopicGroup) *int32 { return &group.Partitions }),
		Help:  "The number of partitions. Without it, that of the group `default` applies, and then the broker's.",
	}, {
		Name:  "topic.creation.<group>.replication.factor",
		Value: groupField(&c, ReplicationFactor, func(group *TopicGroup) *int16 { return &group.ReplicationFactor }),
		Help:  "The number of replicas. Without it, that of the group `default` applies, and then the broker's.",
	}, {
		Name: "topic.creation.<setting>", Value: config.Collect(&c.settings, ""),
		Help: "A group's name and a topic-level setting, as in `topic.creation.default.cleanup.policy`.",
	},
		config.NoEffect("topic.creation.enable", config.Bool, "It belongs in the worker file."),
	}, Finish: func(report *config.Report) { s.TopicGroups = c.finish(report) }}
}

func groupField[T any](c *topicCreation, parser config.Parser[T], field func(*TopicGroup) *T) config.Value {
	return parser.Each(func(parts []string, value T) error {
		*field(c.group(parts[0])) = value
		return nil
	})
}

func (c *topicCreation) group(name string) *TopicGroup {
	if c.groups[name] == nil {
		c.groups[name] = &TopicGroup{Name: name}
	}
	return c.groups[name]
}

func (c *topicCreation) finish(report *config.Report) []TopicGroup {
	if len(c.listed)+len(c.groups)+len(c.settings) == 0 {
		return nil
	}
	fallback := c.group(defaultGroup)
	fallback.Topics = pattern.Filter{}
	names := append(slices.DeleteFunc(c.listed, func(name string) bool { return name == defaultGroup }), defaultGroup)
	c.warnOfUnlisted(names, report)

	var groups []TopicGroup
	for _, name := range names {
		group := *c.group(name)
		if name != defaultGroup && group.Topics.Include.Empty() {
			report.Warn("topic.creation.%s.include is not set, so that group has no topics", name)
			continue
		}
		group.Partitions = cmp.Or(group.Partitions, fallback.Partitions, broker.Default)
		group.ReplicationFactor = cmp.Or(group.ReplicationFactor, fallback.ReplicationFactor, broker.Default)
		group.Config = map[string]string{}
		for key, value := range c.settings {
			if setting, found := strings.CutPrefix(key, name+"."); found {
				group.Config[setting] = value
			}
		}
		groups = append(groups, group)
	}
	return groups
}

func (c *topicCreation) warnOfUnlisted(names []string, report *config.Report) {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(c.groups)), slices.Sorted(maps.Keys(c.settings))) {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(key+".", name+".") }) {
			report.Warn("topic.creation.%s is ignored, because its group is not in topic.creation.groups", key)
		}
	}
}
