package cli

import (
	"io"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/connecttest"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/test/servers"
)

const firstOrder, secondOrder = `{"before":null,"after":{"id":1},"op":"c"}`, `{"before":null,"after":{"id":2},"op":"c"}`

// serveOrders starts a worker whose Kafka has the topic "orders", and returns the topic's URL.
func serveOrders(t *testing.T) string {
	t.Helper()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	servers.Must(t, err)
	t.Cleanup(kafka.Close)
	address := kafka.ListenAddrs()[0]
	producer, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.DefaultProduceTopic("orders"))
	servers.Must(t, err)
	defer producer.Close()
	servers.Must(t, producer.ProduceSync(t.Context(), kgo.StringRecord(firstOrder), kgo.KeyStringRecord(`{"id":2}`, secondOrder)).FirstErr())

	defaults, _ := connector.NewDefaults(config.Values{"bootstrap.servers": address})
	api := rest.New(rest.Settings{Defaults: defaults, Loggers: logging.New(io.Discard, logging.Info)})
	api.Ready(connecttest.NewWorld().Start(t), "cluster")
	worker := httptest.NewServer(api)
	t.Cleanup(worker.Close)
	t.Setenv(urlVariable, worker.URL)
	return "kafka://" + address + "/orders"
}

func TestTopicsAreFiles(t *testing.T) {
	direct := serveOrders(t)
	for _, test := range []struct {
		line, want string
		status     int
	}{
		{"ls /", "dev\n <nil>", 0},
		{"ls /dev/kafka/", "local\n <nil>", 0},
		{"ls ..", "topics\n <nil>", 0},
		{"ls", "orders\n <nil>", 0},
		{"ls --json /dev/kafka/local/topics", `[{"name":"orders","partitions":1,"records":2,`, 0},
		{"ls -l orders", "id      number  key\n", 0},
		{"ls /dev/kaf", "there is no /dev/kaf; topics are in", exitNotFound},
		{"cat /dev/kafka/local/topics/orders", firstOrder + "\n" + secondOrder + "\n <nil>", 0},
		{"cat --unwrap-cdc orders", `{"id":1}` + "\n" + `{"id":2}` + "\n <nil>", 0},
		{"cat --unwrap-cdc --json -n 1 " + direct, `"op":"create","key":{"id":2},"value":{"id":2},"headers":[]}` + "\n <nil>", 0},
		{"cat others", `there is no topic "others"`, exitNotFound},
		{"cat " + direct + "2", `there is no topic "orders2"`, exitNotFound},
		{"cat /dev", "/dev is a folder", exitUsage},
		{"cat orders --last -1", "--last must be", exitUsage},
		{"__complete cat /dev/k", "/dev/kafka/local/topics/orders\n", 0},
	} {
		if output, status := manage(t, strings.Fields(test.line)...); status != test.status || !strings.Contains(output, test.want) {
			t.Errorf("%s gave status %d and %s", test.line, status, output)
		}
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestCatEndsQuietlyWhenItsPipeIsClosed(t *testing.T) {
	for _, topic := range []string{serveOrders(t), "orders"} {
		root := rootCommand()
		root.SetArgs([]string{"cat", "--follow", topic})
		root.SetOut(closedPipe{})
		servers.Must(t, root.ExecuteContext(t.Context()))
	}
}
