# For `promtool test rules`.
rule_files: [../../../deploy/helm/infergate/files/alerts.yaml]
tests:
  - name: all is well
    interval: 1m
    input_series:
      - {series: 'infergate_leader{instance="a"}', values: 1x70}
      - {series: 'infergate_leader{instance="b"}', values: 0x70}
      - {series: 'infergate_disk_full', values: 0x70}
      - {series: 'infergate_deployment_status{project="p",deployment="d",status="READY"}', values: 1x70}
      - {series: 'infergate_deployment_replicas_wanted{project="p",deployment="d"}', values: 2x70}
      - {series: 'infergate_deployment_replicas_healthy{project="p",deployment="d"}', values: 2x60 1x10}
      - {series: 'infergate_deployment_rollout{project="p",deployment="d",phase="SUCCEEDED"}', values: 1x70}
      - {series: 'infergate_requests_total{deployment="d",outcome="answered"}', values: 0+100x70}
      - {series: 'infergate_requests_total{deployment="d",outcome="refused"}', values: 0+100x70}
      - {series: 'infergate_requests_total{deployment="d",outcome="failed"}', values: 0+1x70}
      - {series: 'infergate_requests_queued{deployment="d"}', values: 0x65 9x5}
      - {series: 'infergate_budget_spent_ratio{name="p"}', values: 0.79x70}
      - {series: 'infergate_controller_pass_seconds_count{result="stale"}', values: 0+1x70}
      - {series: 'infergate_webhook_events_retrying', values: 0x70}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 70m, exp_samples: []}
  - name: all is wrong
    interval: 1m
    input_series:
      - {series: 'infergate_leader', values: 0x70}
      - {series: 'infergate_disk_full', values: 1x70}
      - {series: 'infergate_deployment_status{project="p",deployment="d",status="FAILED"}', values: 1x70}
      - {series: 'infergate_deployment_status{project="p",deployment="e",status="DEGRADED"}', values: 1x70}
      - {series: 'infergate_deployment_replicas_wanted{project="p",deployment="d"}', values: 2x70}
      - {series: 'infergate_deployment_replicas_healthy{project="p",deployment="d"}', values: 0x70}
      # The leader changes half-way.
      - {series: 'infergate_deployment_rollout{instance="a",project="p",deployment="d",phase="AWAITING_PROMOTION"}', values: 1x30}
      - {series: 'infergate_deployment_rollout{instance="b",project="p",deployment="d",phase="AWAITING_PROMOTION"}', values: _x31 1x39}
      - {series: 'infergate_requests_total{deployment="d",outcome="answered"}', values: 0+90x70}
      - {series: 'infergate_requests_total{deployment="d",outcome="failed"}', values: 0+10x70}
      - {series: 'infergate_requests_queued{deployment="d"}', values: 9x70}
      - {series: 'infergate_budget_spent_ratio{name="p"}', values: 0.8x70}
      - {series: 'infergate_controller_pass_seconds_count{result="failed"}', values: 0+1x70}
      - {series: 'infergate_webhook_events_retrying', values: 1x70}
    promql_expr_test:
      - {expr: 'count(count by (alertname) (ALERTS{alertstate="firing"}))', eval_time: 70m, exp_samples: [{labels: "{}", value: 11}]}
    alert_rule_test:
      - alertname: InfergateRequestsFail
        eval_time: 70m
        exp_alerts:
          - {exp_labels: {severity: critical, deployment: d}, exp_annotations: {summary: 10% of the requests to d fail.}}
