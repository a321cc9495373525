package metrics_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/metrics"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/verify"
)

const (
	manual    = "../../docs/monitoring.md"
	dashboard = "../../deploy/monitoring/dashboard.json"
	alerts    = "../../deploy/monitoring/alerts.yml"
)

// everything has a value for every metric.
func everything() metrics.Figures {
	return metrics.Figures{
		Ready: true,
		Pipelines: []metrics.Pipeline{{
			Summary: connect.Summary{
				Name: "shop", State: connect.Running, Warnings: []string{"a slot is unread"},
				Outline: connector.Outline{Kind: connector.Direct, Source: connector.Endpoint{Kind: "postgres"}, Sink: connector.Endpoint{Kind: "mysql"}},
				Reading: meter.Reading{
					Health: meter.Copying, Totals: meter.Totals{Events: 7, Bytes: 900, Commits: 3, Retries: 2},
					Lag: 1500 * time.Millisecond, LastCommit: time.UnixMilli(12_500), Copy: source.Progress{Table: "a", Rows: 40, Fraction: 1.2},
					Heard:  time.Unix(15, 0),
					Tables: []meter.Table{{Name: "public.\"or\nders\"", Counts: meter.Counts{change.Read: 4, change.Delete: 3}}},
				},
			},
			Verifications: connect.Verifications{
				Counts: connect.VerdictCounts{Equal: 5, Different: 1},
				Last:   &connect.Verification{Ended: time.Unix(20, 0), Report: verify.Report{Verdict: verify.Different}},
			},
		}, {
			Summary: connect.Summary{Name: "caf\xe9", State: connect.Paused, Reading: meter.Blank(metrics.Detail)},
		}},
		Slots: []retention.Slot{
			{Kind: retention.KindSlot, Server: "db:5432", Name: "old", Status: retention.Unread, RetainedBytes: new(int64(1024))},
			{
				Kind: retention.KindBinlog, Server: "db:3306", Name: "binlog.000007", Connector: "shop", Status: retention.AtRisk,
				LimitBytes: new(int64(4096)), UntilLimitMs: new(int64(90_000)),
			},
		},
	}
}

func scrape(t *testing.T, figures metrics.Figures) string {
	t.Helper()
	reply := httptest.NewRecorder()
	metrics.Handler("1.2.3", "abc", func() metrics.Figures { return figures }).
		ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusOK {
		t.Fatalf("the scrape gave %d: %s", reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("the scrape lacks %s", line)
		}
	}
}

func TestScrapeHasEachFigureInItsUnit(t *testing.T) {
	wantLines(t, scrape(t, everything()),
		`rowtide_ready 1`,
		`rowtide_pipeline_info{connector="shop",kind="direct",sink="mysql",source="postgres"} 1`,
		`rowtide_pipeline_health{connector="shop",health="copying"} 1`,
		`rowtide_pipeline_health{connector="shop",health="stalled"} 0`,
		`rowtide_pipeline_state{connector="caf\\xe9",state="PAUSED"} 1`,
		`rowtide_events_total{connector="shop"} 7`,
		`rowtide_table_events_total{connector="shop",op="delete",table="public.\"or\nders\""} 3`,
		`rowtide_retries_total{connector="shop"} 2`,
		`rowtide_lag_seconds{connector="shop"} 1.5`,
		`rowtide_lag_seconds{connector="caf\\xe9"} 0`,
		`rowtide_last_event_timestamp_seconds{connector="shop"} 12.5`,
		`rowtide_snapshot_progress_ratio{connector="shop"} 1`,
		`rowtide_verifications_total{connector="shop",verdict="equal"} 5`,
		`rowtide_verification_verdict{connector="shop",verdict="different"} 1`,
		`rowtide_log_retained_bytes{connector="",kind="slot",server="db:5432",slot="old"} 1024`,
		`rowtide_log_until_limit_seconds{connector="shop",kind="binlog",server="db:3306",slot=""} 90`,
	)
}

func TestThousandsOfTablesMakeFewSeriesThatAddUp(t *testing.T) {
	pipeline := metrics.Pipeline{Summary: connect.Summary{Name: "wide"}}
	for i := range 5000 {
		pipeline.Tables = append(pipeline.Tables, meter.Table{Name: fmt.Sprint("t", i), Counts: meter.Counts{change.Create: 1}})
	}
	text := scrape(t, metrics.Figures{Pipelines: []metrics.Pipeline{pipeline}})
	if series := strings.Count(text, "\nrowtide_table_events_total"); series != 101 {
		t.Errorf("there are %d series of tables", series)
	}
	wantLines(t, text, `rowtide_table_events_total{connector="wide",op="create",table="(others)"} 4900`)
}

func TestEveryMetricThatIsNamedExistsAndIsDocumented(t *testing.T) {
	name := regexp.MustCompile(`\b(rowtide|go_memstats|process)_[a-z_]+`)
	text := scrape(t, everything())
	exported := name.FindAllString(text, -1)
	for _, path := range []string{manual, dashboard, alerts} {
		for _, named := range name.FindAllString(read(t, path), -1) {
			if !slices.Contains(exported, named) {
				t.Errorf("%s names %s, which is not exported", path, named)
			}
		}
	}
	documented := read(t, manual)
	for _, each := range slices.Compact(exported) {
		if strings.HasPrefix(each, "rowtide_") && !strings.Contains(documented, "`"+each+"`") {
			t.Errorf("%s is not in the manual", each)
		}
	}
}

func TestRulesAndDashboardSelectOnlyLabelValuesThatExist(t *testing.T) {
	text := scrape(t, everything())
	matcher := regexp.MustCompile(`(health|status|verdict|kind)=~?\\?"([a-z_|]+)`)
	for _, match := range matcher.FindAllStringSubmatch(read(t, dashboard)+read(t, alerts), -1) {
		for value := range strings.SplitSeq(match[2], "|") {
			if !strings.Contains(text, fmt.Sprintf("%s=%q", match[1], value)) {
				t.Errorf("no series has the %s %s", match[1], value)
			}
		}
	}
}
