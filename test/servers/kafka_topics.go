package servers

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// DeleteTopic deletes a topic, and waits until the broker knows. Its controller answers sooner.
func DeleteTopic(t testing.TB, admin *kadm.Client, topic string) {
	t.Helper()
	_, err := admin.DeleteTopic(t.Context(), topic)
	Must(t, err)
	Eventually(t, func(ctx context.Context) error {
		if topics, err := admin.ListTopics(ctx); err != nil || topics.Has(topic) {
			return errors.Join(err, errors.New("the topic is still there"))
		}
		return nil
	})
}
