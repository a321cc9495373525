package connector

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/pattern"
	"github.com/rowtide/rowtide/internal/plan"
)

const (
	topicsProperty  = "topics"
	patternProperty = "topics.regex"
)

// subscription is the topics of a sink that is fed directly. It gets the records that it would get through Kafka.
type subscription struct {
	names   []string
	pattern pattern.List
}

func (s *subscription) properties() config.Declarations {
	return config.Declarations{{Properties: []config.Property{
		{Name: topicsProperty, Excludes: patternProperty, Value: config.ListOf(config.TopicName).Into(&s.names)},
		{Name: patternProperty, Value: config.Regex.Into(&s.pattern)},
	}}}
}

func (s *subscription) takesAll() bool { return len(s.names) == 0 && s.pattern.Empty() }

func (s *subscription) takes(topic string) (bool, error) {
	if s.takesAll() || slices.Contains(s.names, topic) {
		return true, nil
	}
	return s.pattern.Match(topic)
}

// filter is a plan.Transform.
func (s *subscription) filter(shape plan.Shape) ([]plan.Shape, error) {
	if _, fixed := plan.Constant(shape.Topic); shape.Notice && !fixed {
		return nil, nil
	}
	return plan.Given(shape.Topic, func(topic change.Value) ([]plan.Shape, error) {
		if taken, err := s.takes(string(topic.Bytes())); !taken {
			return nil, err
		}
		return []plan.Shape{shape}, nil
	})
}

// check finds a subscription that takes none of the topics on offer, which is mostly a matter of topic.prefix.
func (s *subscription) check(offered []string) fault.Problems {
	taken := func(topic string) bool {
		taken, _ := s.takes(topic) // The pipeline reports an expression that is too slow.
		return taken
	}
	if len(offered) == 0 || slices.ContainsFunc(offered, taken) {
		return nil
	}
	property := topicsProperty
	if len(s.names) == 0 {
		property = patternProperty
	}
	return fault.Problems{{Property: property, Message: fmt.Sprintf(
		"%s takes none of the source's topics, which are %.300s; change it, or remove it to take them all",
		property, strings.Join(offered, ", "))}}
}

// topicsOf returns the topics that some tables' rows are known to go to.
func topicsOf(planner plan.Planner, tables []*change.Table) (topics []string) {
	for _, table := range tables {
		shapes, _ := planner(plan.Variant{Table: table, Op: change.Read}) // The sink's check reports the error.
		for _, shape := range shapes {
			if topic, fixed := shape.Topic.(plan.Const); fixed {
				topics = append(topics, string(topic.Bytes()))
			}
		}
	}
	return topics
}
