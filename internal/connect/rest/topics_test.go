package rest_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/connecttest"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/test/servers"
)

const followOrders = "/topics/orders/records?follow=true&bare=true"

// browsing returns a server, not yet started, whose worker's Kafka has the topic "orders".
func browsing(t *testing.T, settings rest.Settings) (*httptest.Server, *kgo.Client) {
	t.Helper()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	servers.Must(t, err)
	t.Cleanup(kafka.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.ListenAddrs()...), kgo.DefaultProduceTopic("orders"))
	servers.Must(t, err)
	t.Cleanup(producer.Close)
	defaults, _ := connector.NewDefaults(config.Values{"bootstrap.servers": kafka.ListenAddrs()[0]})
	settings.Defaults, settings.Loggers = defaults, logging.New(io.Discard, logging.Info)
	api := rest.New(settings)
	api.Ready(connecttest.NewWorld().Start(t), "cluster")
	web := httptest.NewUnstartedServer(api)
	t.Cleanup(web.Close)
	return web, producer
}

// begin returns a reply's code, and its body, which stays open for as long as ctx lasts.
func begin(ctx context.Context, t *testing.T, url string) (int, io.Reader) {
	t.Helper()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	servers.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	servers.Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response.StatusCode, response.Body
}

func TestTailOutlastsTheServersLimits(t *testing.T) {
	web, producer := browsing(t, rest.Settings{})
	web.Config.ReadHeaderTimeout, web.Config.ReadTimeout, web.Config.WriteTimeout = time.Minute, time.Nanosecond, time.Nanosecond
	web.Start()
	_, body := begin(t.Context(), t, web.URL+followOrders)
	lines := bufio.NewScanner(body)
	lines.Scan()
	servers.Must(t, producer.ProduceSync(t.Context(), kgo.StringRecord("1")).FirstErr())
	for lines.Scan() {
		if lines.Text() == `{"value":1}` {
			return
		}
	}
	t.Errorf("the tail ended without the record: %v", lines.Err())
}

func TestTailsAreFewAndEndWithTheirClients(t *testing.T) {
	web, _ := browsing(t, rest.Settings{})
	web.Start()
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	for i := range 17 {
		if code, _ := begin(ctx, t, web.URL+followOrders); (code == http.StatusTooManyRequests) != (i == 16) {
			t.Fatalf("tail %d got %d", i, code)
		}
	}
	leave()
	servers.Eventually(t, func(ctx context.Context) error {
		if code, _ := begin(ctx, t, web.URL+"/topics/orders"); code != http.StatusOK {
			return fmt.Errorf("got %d", code)
		}
		return nil
	})
}

func TestTopicsAreListedForAnyLoginAndReadByAdmins(t *testing.T) {
	var settings rest.Settings
	settings.Logins.AddPassword(rest.Admin, "ann", "a")
	settings.Logins.AddPassword(rest.ReadOnly, "bob", "b")
	web, _ := browsing(t, settings)
	web.Start()
	for call, want := range map[string]string{
		"bob:b /topics":                        `200 {"topics":[{"name":"orders","partitions":1,"records":0,`,
		"bob:b /topics/orders":                 "403 ",
		"bob:b /topics/orders/records":         "403 ",
		"ann:a /topics/orders/records":         `200 {"notice":"ended"}`,
		"ann:a /topics/other/records":          `404 {"error_code":404,"message":"there is no topic \"other\""}`,
		"ann:a /topics/orders/records?limit=1": "400 ",
		"ann:a /topics/orders/records?last=-1": "400 ",
	} {
		login, path, _ := strings.Cut(call, " ")
		code, body := begin(t.Context(), t, strings.Replace(web.URL, "://", "://"+login+"@", 1)+path)
		content, _ := io.ReadAll(body)
		if got := fmt.Sprintf("%d %s", code, content); !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %s", call, got)
		}
	}
}
