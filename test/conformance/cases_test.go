//go:build integration

package conformance

import (
	"context"
	"regexp"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

func TestTopicsMatchDebezium(t *testing.T) {
	// Not parallel with the other tests, so that every new topic is some case's.
	recordings := loadRecordings(t, "postgres-*")
	kafka := servers.SharedKafka(t)
	earlier := dataTopics(t.Context(), t, kafka)
	t.Cleanup(func() {
		for _, topic := range dataTopics(context.WithoutCancel(t.Context()), t, kafka) {
			if !slices.Contains(earlier, topic) && !slices.ContainsFunc(recordings, func(c recording) bool { return c.owns(topic) }) {
				t.Errorf("no case accounts for the topic %s", topic)
			}
		}
	})
	for _, c := range recordings {
		t.Run(c.folder, func(t *testing.T) {
			t.Parallel()
			c.play(t)
		})
	}
}

func (c recording) play(t *testing.T) {
	database, err := servers.SharedPostgres(t).CreateDatabase(t.Context(), c.name)
	servers.Must(t, err)
	r := rig.New(t, rig.Options{Database: database})
	r.Config = r.Config.With(servers.Properties{"publication.autocreate.mode": "filtered"}).With(c.converters()).With(c.config)
	r.Exec(c.setup)
	r.Start()

	type position struct {
		topic     string
		partition int32
		offset    int64
	}
	seen := map[position]bool{}
	// This moves the log past the snapshot, so that the first phase also waits for what a stream opens with.
	r.Mark()
	for number, phase := range c.phases {
		if phase.offline {
			r.Stop()
		}
		r.Exec(phase.script)
		if phase.offline {
			r.Resume()
		}
		r.Sync()

		topics := slices.DeleteFunc(dataTopics(t.Context(), t, r.Kafka), func(topic string) bool { return !c.owns(topic) })
		var fresh []*kgo.Record
		for _, record := range r.Records(topics...) {
			if at := (position{record.Topic, record.Partition, record.Offset}); !seen[at] {
				seen[at] = true
				if c.prepare != nil {
					c.prepare(record)
				}
				fresh = append(fresh, record)
			}
		}
		if err := rig.Compare(phase.want, render(fresh, number == 0)); err != nil {
			t.Errorf("in the phase %q: %v", phase.title, err)
		}
	}
}

// converters asks for JSON without schemas wherever the case names no other converter.
func (c recording) converters() servers.Properties {
	properties := servers.Properties{}
	for _, part := range []string{"key.converter", "value.converter"} {
		if class, named := c.config[part]; !named || class == servers.JSONConverter {
			properties[part] = servers.JSONConverter
			properties[part+".schemas.enable"] = "false"
		}
	}
	return properties
}

// owns reports whether the case answers for every record on a topic.
func (c recording) owns(topic string) bool {
	return regexp.MustCompile(`(^|\.)`+c.name+`($|\.)`).MatchString(topic) || c.topics()[topic]
}

var stateTopic = regexp.MustCompile(`^(connect-|_rowtide|__consumer_offsets$|__transaction_state$)`)

// dataTopics lists every topic but those that hold a broker's or a worker's state.
func dataTopics(ctx context.Context, t *testing.T, kafka *servers.Kafka) []string {
	t.Helper()
	client, err := kafka.Client()
	servers.Must(t, err)
	defer client.Close()
	topics, err := kadm.NewClient(client).ListTopics(ctx)
	servers.Must(t, err)
	return slices.DeleteFunc(topics.Names(), stateTopic.MatchString)
}
