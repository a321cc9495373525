package cli

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/meter"
	"github.com/rowtide/rowtide/internal/metrics"
)

// serveMetrics serves a task's /metrics in the background until ctx ends, if that was asked for.
func (f foreground) serveMetrics(ctx context.Context, task *connector.Task) error {
	if f.metricsAddress == "" {
		return nil
	}
	host, _, err := net.SplitHostPort(f.metricsAddress)
	if err != nil || host == "" {
		return usageError("--metrics-address cannot be %q; give a host and a port, as in 127.0.0.1:9404, "+
			"or 0.0.0.0:9404 to let any machine read the metrics", f.metricsAddress)
	}
	current, routes := currentBuild(), http.NewServeMux()
	handler := metrics.Handler(current.Version, current.Commit, func() metrics.Figures { return f.figures(task) })
	if rest.IsLoopback(host) {
		handler = rest.RefuseWebPages(handler)
	}
	routes.Handle("GET /metrics", handler)
	root, err := serveAside(ctx, f.metricsAddress, routes)
	if err != nil {
		return fmt.Errorf("open the metrics address: %w", err)
	}
	f.log.Info("serving metrics", "url", root+"/metrics")
	return nil
}

func (f foreground) figures(task *connector.Task) metrics.Figures {
	summary := connect.Summary{
		Name: f.Name, Outline: f.Outline(), State: connect.Running, Warnings: task.Warnings(), Reading: task.Reading(metrics.Detail),
	}
	if summary.Health == meter.Retrying {
		summary.State = connect.Restarting
	}
	return metrics.Figures{Ready: true, Pipelines: []metrics.Pipeline{{Summary: summary}}}
}
