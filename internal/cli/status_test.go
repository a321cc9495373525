package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	flowingPipeline = `"name": "注文", "health": "flowing", "events": 1200, "rate": 2.5, "lag_ms": 40, "last_commit": "2026-01-01T00:09:58Z",
		"retention": {"kind": "slot", "name": "shop", "retained_bytes": 2048, "until_limit_ms": 7200000}`
	failedPipeline = `"name": "my shop", "health": "failed", "warnings": ["mind"],
		"problem": {"class": "operator", "message": "no table \u001b[2J;\ngrant it", "since": "2026-01-01T00:05:00Z"}`
	workerTime = `"now": "2026-01-01T00:10:00Z"`
)

func answering(t *testing.T, answer http.HandlerFunc) {
	t.Helper()
	worker := httptest.NewServer(answer)
	t.Cleanup(worker.Close)
	t.Setenv(urlVariable, worker.URL)
}

func TestStatusGivesEachProblemItsRemedy(t *testing.T) {
	answering(t, func(writer http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(writer, `{%s, "pipelines": [{%s}, {%s}]}`, workerTime, flowingPipeline, failedPipeline)
	})
	expect(t, "status", exitUnhealthy, `NAME     HEALTH    RATE   LAG  EVENTS  RETAINED  LAST EVENT
注文     flowing  2.5/s  40ms   1,200   2.0 KiB  2s ago
my shop  failed     0/s     -       0         -  -

my shop: failed for 5m0s
  no table \u001b[2J;
  grant it
  Once that is mended: rowtide connectors restart 'my shop'

my shop: warning
  mind
`)
}

func TestStatusOfOneConnectorCountsItsTables(t *testing.T) {
	answering(t, func(writer http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(writer, `{%s, %s, "tables": [{"name": "a\nb", "read": 1000, "update": 200}]}`, workerTime, flowingPipeline)
	})
	expect(t, "status 注文", 0, `Retained    2.0 KiB in slot shop, 2h0m until it is lost

TABLE   READ  CREATE  UPDATE  DELETE  TRUNCATE
a\nb   1,000       0     200       0         0
`)
	expect(t, "status 注文 --json", 0, `"tables":[{"name":"a\nb","read":1000,"create":0,"update":200,"delete":0,"truncate":0}]}]}`)
}

func TestWatchOutlastsAWorkerThatIsStarting(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var looks atomic.Int32
	answering(t, func(writer http.ResponseWriter, _ *http.Request) {
		switch looks.Add(1) {
		case 1:
			http.Error(writer, `{"error_code": 503, "message": "Worker is still starting up"}`, http.StatusServiceUnavailable)
		case 2:
			fmt.Fprintf(writer, `{"pipelines": [{%s}]}`, failedPipeline)
		default:
			interrupt()
		}
	})
	var printed strings.Builder
	root := rootCommand()
	root.SetArgs([]string{"status", "--watch", "--interval", "1ms"})
	root.SetOut(&printed)
	root.SetErr(&printed)
	err := root.ExecuteContext(ctx)
	if text := printed.String(); err != nil || !strings.Contains(text, "still starting up; trying again") ||
		!strings.Contains(text, "my shop  failed") || strings.Contains(text, "\x1b") {
		t.Errorf("got %v and\n%s", err, text)
	}
}
