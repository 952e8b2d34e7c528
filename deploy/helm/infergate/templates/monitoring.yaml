{{- $name := include "infergate.name" . }}
{{- $labels := merge (include "infergate.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
{{- if not .Values.metricsPort }}
{{- fail "monitoring.serviceMonitor needs a port to scrape: set metricsPort, such as 9090" }}
{{- end }}
---
# A Service of its own, since the metrics need no key and the main one may be a LoadBalancer.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-stats
  labels: {{ merge (dict "app.kubernetes.io/component" "metrics") $labels | toJson }}
spec:
  clusterIP: None
  selector: {{- include "infergate.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metricsPort }}}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "infergate.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec: {{ .Files.Get "files/alerts.yaml" | fromYaml | toJson }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-panels
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  infergate.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
