# Prometheus rules for one installation. Only the leader reports on deployments, so each rule drops the labels of the
# instance: an alert then goes on firing through a change of leader.
groups:
  - name: infergate
    rules:
      - alert: InfergateDeploymentFailed
        expr: max by (project, deployment) (infergate_deployment_status{status="FAILED"})
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.deployment }} in {{ $labels.project }} has failed."
          description: "`infergate describe` and `infergate logs` say why."
      - alert: InfergateReplicasMissing
        expr: max by (project, deployment) (infergate_deployment_replicas_wanted - infergate_deployment_replicas_healthy) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.deployment }} in {{ $labels.project }} lacks {{ $value }} healthy replicas."
      - alert: InfergateDeploymentDegraded
        expr: max by (project, deployment) (infergate_deployment_status{status="DEGRADED"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replicas of {{ $labels.deployment }} in {{ $labels.project }} are failing."
      - alert: InfergateRolloutWaits
        expr: max by (project, deployment) (infergate_deployment_rollout{phase="AWAITING_PROMOTION"})
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The rollout of {{ $labels.deployment }} in {{ $labels.project }} waits to be promoted."
      - alert: InfergateRequestsFail
        expr: |
          sum by (deployment_id, deployment) (rate(infergate_requests_total{outcome="failed"}[5m]))
            / sum by (deployment_id, deployment) (rate(infergate_requests_total{outcome=~"answered|failed"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.deployment }} fail."
      - alert: InfergateRequestsQueue
        expr: sum by (deployment_id, deployment) (infergate_requests_queued) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Requests keep waiting for {{ $labels.deployment }}. Give it more replicas."
      - alert: InfergateBudgetNearlySpent
        expr: max by (project, kind, name, holder_id) (infergate_budget_spent_ratio) >= 0.8
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.kind }} {{ $labels.name }} has spent {{ $value | humanizePercentage }} of its budget."
      - alert: InfergateHasNoLeader
        expr: absent(infergate_leader == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No instance runs the controller, so nothing is rolled out, scaled or reported. Check the instances and their database."
      - alert: InfergateControllerFails
        expr: sum(rate(infergate_controller_pass_seconds_count{result="failed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The controller keeps failing. The leader's log says why."
      - alert: InfergateDiskFull
        expr: infergate_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "The disk of the data directory is full."
      - alert: InfergateWebhookFails
        expr: max(infergate_webhook_events_retrying) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A webhook does not take its events. `infergate webhook deliveries` says why."
