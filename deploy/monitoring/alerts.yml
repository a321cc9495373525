# Prometheus alert rules for Rowtide. They expect a scrape job named rowtide, with every worker as a target.
groups:
  - name: rowtide
    rules:
      - alert: RowtideDown
        expr: up{job="rowtide"} == 0 or rowtide_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} runs no pipelines. Read its log, or GET /health."

      - alert: RowtidePipelineFailed
        expr: max by (job, connector) (rowtide_pipeline_health{health="failed"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.connector }} has stopped and needs an operator. For the remedy, run: rowtide status"

      # One rule for all three, so that a pipeline which swings between them does not restart the clock.
      - alert: RowtidePipelineHeldUp
        expr: max by (job, connector) (rowtide_pipeline_health{health=~"stalled|retrying|unassigned"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.connector }} delivers nothing. For the cause, run: rowtide status"

      - alert: RowtidePipelineFlapping
        expr: >-
          sum by (job, connector) (increase(rowtide_retries_total[10m])) > 3
          and sum by (job, connector) (increase(rowtide_commits_total[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.connector }} keeps losing its source or its sink. The log gives each cause."

      - alert: RowtideLagHigh
        expr: max by (job, connector) (rowtide_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.connector }} is {{ $value | humanizeDuration }} behind its source."

      - alert: RowtideLogAtRisk
        expr: max by (job, connector, server, slot) (rowtide_log_status{status=~"at_risk|lost"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.server }} is about to discard changes that nobody has read, or has done so. Run: rowtide slots"

      - alert: RowtideLogPilingUp
        expr: >-
          max by (job, connector, server, slot) (rowtide_log_retained_bytes{kind="slot"}) > 1024 ^ 3
          and max by (job, connector, server, slot) (rowtide_log_status{status=~"unread|behind"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Slot {{ $labels.slot }} makes {{ $labels.server }} keep {{ $value | humanize1024 }}B of log. Run: rowtide slots"

      - alert: RowtideLogUnknown
        expr: max by (job, connector, server, slot) (rowtide_log_status{status="unknown"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Nothing is known of the log that {{ $labels.server }} keeps. Run: rowtide slots"

      - alert: RowtideCopyDiffers
        expr: max by (job, connector) (rowtide_verification_verdict{verdict="different"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "The copy that {{ $labels.connector }} keeps differs from its source. Its page in the console names the rows."
