package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/meter"
)

const (
	overviewSteps = 60
	// measurePatience keeps one frozen worker from holding up a page about all the others.
	measurePatience = 2 * time.Second
	measuresPath    = "/measures"
)

func (b *backend) listPipelines(request *http.Request) (reply, error) {
	summaries, err := b.summaries(request, connect.Question{Detail: meter.Detail{Steps: overviewSteps}})
	overview := Overview{Now: time.Now(), HasKafka: b.worker.HasKafka(), Role: callerOf(request).role, Pipelines: []Pipeline{}}
	for _, summary := range summaries {
		overview.Pipelines = append(overview.Pipelines, pipelineOf(summary))
	}
	return ok(overview), err
}

func (b *backend) getPipeline(request *http.Request) (reply, error) {
	question := connect.Question{Connector: request.PathValue("name"), Detail: meter.Detail{Steps: meter.MostSteps, Tables: true}}
	summaries, err := b.summaries(request, question)
	if err != nil {
		return reply{}, err
	}
	return ok(PipelineDetail{pipelineOf(summaries[0]), time.Now(), tableCountsOf(summaries[0].Tables)}), nil
}

// judgePipelines is for a monitor that only reads status codes.
func (b *backend) judgePipelines(request *http.Request) (reply, error) {
	summaries, err := b.summaries(request, connect.Question{Connector: request.PathValue("name")})
	code, verdict := http.StatusOK, Verdict{Status: "healthy", Unwell: []UnwellPipeline{}}
	for _, summary := range summaries {
		if summary.Health.Unwell() {
			code, verdict.Status = http.StatusServiceUnavailable, "unhealthy"
			verdict.Unwell = append(verdict.Unwell, UnwellPipeline{summary.Name, summary.Health, problemOf(summary.Problem)})
		}
	}
	return reply{code: code, body: verdict}, err
}

func (b *backend) summaries(request *http.Request, question connect.Question) ([]connect.Summary, error) {
	ctx, cancel := context.WithTimeout(request.Context(), measurePatience)
	defer cancel()
	return b.worker.Summaries(ctx, question, func(ctx context.Context, url string) (connect.Measures, error) {
		return b.peer(url).measure(ctx, question)
	})
}

func (p peer) measure(ctx context.Context, question connect.Question) (measures connect.Measures, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return measures, err
	}
	answer, err := p.exchange(ctx, http.MethodPost, measuresPath, p.login(Admin), body)
	if err != nil {
		return measures, err
	}
	content, _ := answer.body.(json.RawMessage)
	if answer.code != http.StatusOK {
		return measures, fmt.Errorf("it replies with HTTP %d, as an older release does", answer.code)
	}
	err = json.Unmarshal(content, &measures)
	return measures, err
}

// measure is a call between workers.
func (b *backend) measure(request *http.Request) (reply, error) {
	if !callerOf(request).peer {
		return reply{}, plainFailure(http.StatusNotFound)
	}
	question, err := readJSON[connect.Question](request)
	question.Steps = min(max(question.Steps, 0), meter.MostSteps)
	return ok(b.worker.Measure(question)), err
}

func pipelineOf(summary connect.Summary) Pipeline {
	pipeline := Pipeline{
		Name: summary.Name, Class: summary.Class, Kind: summary.Kind, Source: End(summary.Source), Sink: End(summary.Sink),
		State: summary.State, Health: summary.Health, Workers: list(summary.Workers),
		Problem: problemOf(summary.Problem), Warnings: list(summary.Warnings),
		Events: summary.Events, Bytes: summary.Bytes, Commits: summary.Commits, Retries: summary.Retries,
		Rate: summary.Rate, LagMillis: millisOf(summary.Lag), LastCommit: timeOrNull(summary.LastCommit),
		Copy: copyStatusOf(summary.Copy), Retention: summary.Slot,
		History: History{StepMillis: meter.StepLength.Milliseconds()},
	}
	for _, step := range summary.History {
		pipeline.History.Rate = append(pipeline.History.Rate, float64(step.Events)/meter.StepLength.Seconds())
		pipeline.History.LagMillis = append(pipeline.History.LagMillis, millisOf(step.Lag))
	}
	return pipeline
}

func problemOf(problem *meter.Problem) *Problem {
	if problem == nil {
		return nil
	}
	return &Problem{problem.Class.String(), problem.Message, timeOrNull(problem.Since)}
}

func tableCountsOf(tables []meter.Table) []TableCounts {
	rows := make([]TableCounts, len(tables))
	for i, table := range tables {
		of := table.Counts
		rows[i] = TableCounts{table.Name, of[change.Read], of[change.Create], of[change.Update], of[change.Delete], of[change.Truncate]}
	}
	slices.SortFunc(rows, func(a, b TableCounts) int { return strings.Compare(a.Name, b.Name) })
	return rows
}

func millisOf(lag time.Duration) *int64 {
	if lag == meter.NoLag {
		return nil
	}
	return new(lag.Milliseconds())
}

func timeOrNull(moment time.Time) *time.Time {
	if moment.IsZero() {
		return nil
	}
	return &moment
}
