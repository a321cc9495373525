package rest_test

import (
	"encoding/json"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/fault"
)

func (c *client) scrape(want string) string {
	c.Helper()
	reply := httptest.NewRecorder()
	c.api.ServeHTTP(reply, c.request("GET /metrics", ""))
	if !strings.Contains(reply.Body.String(), want) {
		c.Errorf("the metrics lack %s: %d %s", want, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func TestNewPipelineIsIdleWithAWholeHistory(t *testing.T) {
	withAPI(t, rest.Settings{}, func(c *client) {
		var overview rest.Overview
		body := c.expect("GET /pipelines", "", 200, `"workers":["worker:8083"],"problem":null,"warnings":[],"events":0`).Body.Bytes()
		if err := json.Unmarshal(body, &overview); err != nil || len(overview.Pipelines[0].History.LagMillis) != 60 {
			t.Errorf("the overview is %s: %v", body, err)
		}
		c.expect("GET /pipelines/shop", "", 200, `"kind":"source","source":{"kind":"postgres","address":"postgres://db.example"}`)
		c.expect("GET /pipelines/shop", "", 200, `"lag_ms":null,"last_commit":null,"copy":null`)
		c.expect("GET /pipelines/shop", "", 200, `"tables":[]`)
		c.expect("GET /pipelines/other", "", 404, "not found")
		c.expect("GET /health/pipelines/other", "", 404, "not found")
		c.expect("POST /measures", "{}", 404, "")

		c.expect("PATCH "+shop+"/config", `{"database.hostname": "moved.example", "database.password": "new"}`, 200, "")
		c.expect("GET /pipelines", "", 200, "postgres://moved.example")
	})
}

func TestMonitorHearsOfAnUnwellPipelineAndAProbeDoesNot(t *testing.T) {
	withAPI(t, rest.Settings{}, func(c *client) {
		c.expect("GET /health/pipelines", "", 200, `{"status":"healthy","unwell":[]}`)
		run := c.Runs()[0]
		run.Health(errors.New("connection refused"))
		c.expect("GET /health/pipelines", "", 503, `"health":"retrying","problem":{"class":"transient","message":"connection refused"`)

		run.Outcome <- fault.HistoryLost.Errorf("the slot is gone")
		synctest.Wait()
		c.expect("GET /health/pipelines/shop", "", 503, `"health":"failed","problem":{"class":"history_lost","message":"the slot is gone","since":"2000`)
		c.expect("GET /pipelines", "", 200, `"state":"FAILED"`)
		c.expect("GET /health", "", 200, "healthy")
		c.scrape(`rowtide_pipeline_health{connector="shop",health="failed"} 1`)

		c.expect("PUT "+shop+"/pause", "", 202, "")
		c.expect("GET /health/pipelines", "", 200, `"healthy"`)
		c.expect("GET /pipelines", "", 200, `"health":"paused"`)
		c.expect("PUT "+shop+"/resume", "", 202, "")
		c.expect("GET /pipelines", "", 200, `"state":"RUNNING","health":"idle"`)
	})
}

func TestCountsOutlastARestartButNotADeletion(t *testing.T) {
	withAPI(t, rest.Settings{}, func(c *client) {
		c.Runs()[0].Meter.Outage(errors.New("connection refused"))
		c.expect("POST "+shop+"/restart", "", 204, "")
		c.expect("GET /pipelines/shop", "", 200, `"problem":null`)
		c.scrape(`rowtide_retries_total{connector="shop"} 1`)

		c.expect("DELETE "+shop, "", 204, "")
		c.expect("GET /pipelines", "", 200, `"pipelines":[]`)
		if strings.Contains(c.scrape("rowtide_ready 1"), "shop") {
			t.Error("a deleted connector still has series")
		}
		c.expect("PUT "+shop+"/config", configOf("shop"), 201, "")
		c.scrape(`rowtide_retries_total{connector="shop"} 0`)
	})
}

func TestMetricsAreServedWhileTheWorkerStarts(t *testing.T) {
	c := client{T: t, api: rest.New(rest.Settings{Version: "1.2.3"})}
	c.scrape("rowtide_ready 0")
	c.scrape(`version="1.2.3"} 1`)
}
