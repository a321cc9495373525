# promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a quiet pipeline and a paused one raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="rowtide", instance="a"}', values: 1x60}
      - {series: 'rowtide_ready{job="rowtide", instance="a"}', values: 1x60}
      - {series: 'rowtide_pipeline_health{job="rowtide", connector="shop", health="idle"}', values: 1x60}
      - {series: 'rowtide_pipeline_health{job="rowtide", connector="shop", health="stalled"}', values: 0x60}
      - {series: 'rowtide_pipeline_health{job="rowtide", connector="shop", health="failed"}', values: 0x60}
      - {series: 'rowtide_pipeline_health{job="rowtide", connector="old", health="paused"}', values: 1x60}
      - {series: 'rowtide_lag_seconds{job="rowtide", connector="shop"}', values: 0x60}
      - {series: 'rowtide_log_status{job="rowtide", connector="old", server="db", slot="old", status="unread"}', values: 1x60}
      - {series: 'rowtide_log_retained_bytes{job="rowtide", connector="old", server="db", slot="old", kind="slot"}', values: 1000x60}
      - {series: 'rowtide_verification_verdict{job="rowtide", connector="shop", verdict="different"}', values: 0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 1h, exp_samples: []}

  - name: a worker that is gone, and one that never starts
    interval: 1m
    input_series:
      - {series: 'up{job="rowtide", instance="a"}', values: 0x5}
      - {series: 'rowtide_ready{job="rowtide", instance="b"}', values: 0x5}
    alert_rule_test:
      - alertname: RowtideDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: rowtide, instance: a}
            exp_annotations: {summary: "a runs no pipelines. Read its log, or GET /health."}
          - exp_labels: {severity: critical, job: rowtide, instance: b}
            exp_annotations: {summary: "b runs no pipelines. Read its log, or GET /health."}

  - name: one share of two fails
    interval: 1m
    input_series:
      - {series: 'rowtide_pipeline_health{job="rowtide", instance="a", connector="shop", health="failed"}', values: 0x5}
      - {series: 'rowtide_pipeline_health{job="rowtide", instance="b", connector="shop", health="failed"}', values: 1x5}
    alert_rule_test:
      - alertname: RowtidePipelineFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: rowtide, connector: shop}
            exp_annotations: {summary: "shop has stopped and needs an operator. For the remedy, run: rowtide status"}

  - name: a pipeline swings between stalling and retrying, and another has a short outage
    interval: 1m
    input_series:
      - {series: 'rowtide_pipeline_health{job="rowtide", connector="shop", health="stalled"}', values: 1 1 0 0 1 1 0}
      - {series: 'rowtide_pipeline_health{job="rowtide", connector="shop", health="retrying"}', values: 0 0 1 1 0 0 1}
      - {series: 'rowtide_pipeline_health{job="rowtide", connector="crm", health="retrying"}', values: 0 0 0 0 1 1 1}
    alert_rule_test:
      - alertname: RowtidePipelineHeldUp
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: rowtide, connector: shop}
            exp_annotations: {summary: "shop delivers nothing. For the cause, run: rowtide status"}

  - name: a pipeline that keeps recovering flaps, and one that is down does not
    interval: 1m
    input_series:
      - {series: 'rowtide_retries_total{job="rowtide", connector="shop"}', values: 0+1x60}
      - {series: 'rowtide_commits_total{job="rowtide", connector="shop"}', values: 0+50x60}
      - {series: 'rowtide_retries_total{job="rowtide", connector="crm"}', values: 0+12x60}
      - {series: 'rowtide_commits_total{job="rowtide", connector="crm"}', values: 7x60}
    alert_rule_test:
      - alertname: RowtidePipelineFlapping
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, job: rowtide, connector: shop}
            exp_annotations: {summary: "shop keeps losing its source or its sink. The log gives each cause."}

  - name: lag keeps rising
    interval: 1m
    input_series:
      - {series: 'rowtide_lag_seconds{job="rowtide", connector="shop"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: RowtideLagHigh, eval_time: 10m, exp_alerts: []}
      - alertname: RowtideLagHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: rowtide, connector: shop}
            exp_annotations: {summary: "shop is 20m 0s behind its source."}

  - name: logs at risk, piling up and unknown
    interval: 1m
    input_series:
      - {series: 'rowtide_log_status{job="rowtide", connector="crm", server="my:3306", status="at_risk"}', values: 1x40}
      - {series: 'rowtide_log_status{job="rowtide", connector="docs", server="mongo:27017", status="unknown"}', values: 1x40}
      - {series: 'rowtide_log_status{job="rowtide", server="pg:5432", slot="old", status="unread"}', values: 1x40}
      - {series: 'rowtide_log_retained_bytes{job="rowtide", server="pg:5432", slot="old", kind="slot"}', values: 2147483648x40}
    alert_rule_test:
      - alertname: RowtideLogAtRisk
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: rowtide, connector: crm, server: "my:3306"}
            exp_annotations: {summary: "my:3306 is about to discard changes that nobody has read, or has done so. Run: rowtide slots"}
      - alertname: RowtideLogPilingUp
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: rowtide, server: "pg:5432", slot: old}
            exp_annotations: {summary: "Slot old makes pg:5432 keep 2GiB of log. Run: rowtide slots"}
      - alertname: RowtideLogUnknown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, job: rowtide, connector: docs, server: "mongo:27017"}
            exp_annotations: {summary: "Nothing is known of the log that mongo:27017 keeps. Run: rowtide slots"}

  - name: a copy differs until it is found equal
    interval: 1m
    input_series:
      - {series: 'rowtide_verification_verdict{job="rowtide", connector="shop", verdict="different"}', values: 1 1 0}
    alert_rule_test:
      - alertname: RowtideCopyDiffers
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: rowtide, connector: shop}
            exp_annotations: {summary: "The copy that shop keeps differs from its source. Its page in the console names the rows."}
      - {alertname: RowtideCopyDiffers, eval_time: 2m, exp_alerts: []}
