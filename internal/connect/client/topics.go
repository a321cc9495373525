package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/connect/rest"
)

func topicPath(topic string) string { return "/topics/" + url.PathEscape(topic) }

// Topics lists those of the worker's Kafka.
func (c *Client) Topics(ctx context.Context) ([]browse.Topic, error) {
	reply, err := Call[rest.Topics](ctx, c, http.MethodGet, "/topics", nil)
	return reply.Topics, err
}

// Topic describes one, with its schema.
func (c *Client) Topic(ctx context.Context, topic string) (rest.TopicDetail, error) {
	return Call[rest.TopicDetail](ctx, c, http.MethodGet, topicPath(topic), nil)
}

// PrintRecords prints as browse.Print does, for as long as the worker keeps sending.
func (c *Client) PrintRecords(ctx context.Context, output io.Writer, topic string, query browse.Query) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(fmt.Errorf("it has been silent for %v", patience)) })
	defer silence.Stop()

	path := topicPath(topic) + "/records"
	request, err := c.newRequest(watched, http.MethodGet, path+"?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	endless := c.http
	endless.Timeout = 0
	response, err := endless.Do(request)
	if err != nil {
		return c.unanswered(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		_, err := replyOf[struct{}](ctx, c, response, path)
		return err
	}
	err = browse.Print(output, watchedReader{response.Body, silence})
	if errors.Is(err, browse.ErrBrokenOff) {
		return c.unanswered(ctx, err)
	}
	return err
}

// watchedReader runs a timer only during a read, so that slow output is not taken for a silent worker.
type watchedReader struct {
	io.Reader
	silence *time.Timer
}

func (r watchedReader) Read(buffer []byte) (int, error) {
	r.silence.Reset(patience)
	defer r.silence.Stop()
	return r.Reader.Read(buffer)
}
