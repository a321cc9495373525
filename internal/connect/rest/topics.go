package rest

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
)

const (
	// mostReaders bounds the memory, and the connections to Kafka, that browsing takes from the pipelines.
	mostReaders = 16
	// stallPatience is how long a client may leave records unread, as a pager does.
	stallPatience = 10 * time.Minute
)

// Topics lists those of the worker's Kafka.
type Topics struct {
	Topics []browse.Topic `json:"topics"`
}

// TopicDetail is a topic with the schema of its newest value.
type TopicDetail struct {
	browse.Topic
	Schema browse.Schema `json:"schema"`
}

func (b *backend) browseTopics(request *http.Request) (reply, error) {
	topics, err := b.topics(request)
	return ok(Topics{topics}), err
}

func (b *backend) topics(request *http.Request, names ...string) ([]browse.Topic, error) {
	topics, err := b.Defaults.Browser().List(request.Context(), names...)
	users := b.usersOfTopics()
	for i, topic := range topics {
		topics[i].Connectors = list(users[topic.Name])
	}
	return topics, browsingFailure(err)
}

func (b *backend) usersOfTopics() map[string][]string {
	users := map[string][]string{}
	for _, name := range b.worker.Names() {
		for _, topic := range b.worker.Topics(name) {
			users[topic] = append(users[topic], name)
		}
	}
	return users
}

func (b *backend) describeTopic(request *http.Request) (reply, error) {
	reader, release, err := b.openTopic(request)
	if err != nil {
		return reply{}, err
	}
	defer release()
	schema, err := reader.Schema(request.Context())
	if err != nil {
		return reply{}, browsingFailure(b.Defaults.Browser().Redact(err))
	}
	topics, err := b.topics(request, request.PathValue("topic"))
	if err != nil {
		return reply{}, err
	}
	if len(topics) == 0 {
		return reply{}, failf(http.StatusNotFound, "The topic has just been deleted.")
	}
	return ok(TopicDetail{topics[0], schema}), nil
}

func (b *backend) streamRecords(request *http.Request) (reply, error) {
	query, err := browse.ParseQuery(request.URL.Query())
	if err != nil {
		return reply{}, failf(http.StatusBadRequest, "The query cannot be used: %v.", err)
	}
	reader, release, err := b.openTopic(request)
	if err != nil {
		return reply{}, err
	}
	return reply{stream: func(writer http.ResponseWriter) {
		defer release()
		writer.Header().Set("Content-Type", "application/x-ndjson")
		writer.Header().Set("X-Content-Type-Options", "nosniff")
		writer.Header().Set("X-Accel-Buffering", "no") // Or nginx holds lines back.
		output := patientWriter{writer}
		if _, err := output.Write(nil); err == nil && request.Method != http.MethodHead {
			reader.Stream(request.Context(), query, output, b.Defaults.Browser().Redact)
		}
	}}, nil
}

// openTopic is for admins even where no row is shown, since the names in JSON with no schema may be data.
func (b *backend) openTopic(request *http.Request) (reader *browse.Reader, release func(), err error) {
	if !isAdmin(request) {
		return nil, nil, errReadOnly
	}
	if !b.readers.TryAcquire(1) {
		return nil, nil, failf(http.StatusTooManyRequests, "This worker is reading %d topics for people already. "+
			"Close a tail or end a `rowtide cat`, or read straight from Kafka with `rowtide cat kafka://HOST/TOPIC`.", mostReaders)
	}
	topic := request.PathValue("topic")
	var users []config.Values
	for _, name := range b.worker.Names() {
		if info, err := b.worker.Info(name); err == nil && slices.Contains(b.worker.Topics(name), topic) {
			users = append(users, info.Config)
		}
	}
	if reader, err = b.Defaults.Browser().Open(request.Context(), topic, users...); err != nil {
		b.readers.Release(1)
		return nil, nil, browsingFailure(err)
	}
	return reader, func() {
		reader.Close()
		b.readers.Release(1)
	}, nil
}

func browsingFailure(err error) error {
	if errors.Is(err, browse.ErrNoTopic) || errors.Is(err, connector.ErrNoKafka) {
		return failure{http.StatusNotFound, err.Error()}
	}
	return err
}

// patientWriter sends each write at once, and gives it a deadline of its own in place of the server's for the whole reply.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(lines []byte) (int, error) {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(stallPatience)) // A writer that has no deadlines needs none moved.
	written, err := w.ResponseWriter.Write(lines)
	if err != nil {
		return written, err
	}
	return written, control.Flush()
}
