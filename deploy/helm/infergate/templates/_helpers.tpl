{{- define "infergate.name" -}}
{{- ternary .Release.Name (printf "%s-infergate" .Release.Name) (contains "infergate" .Release.Name) | trunc 56 | trimSuffix "-" -}}
{{- end }}

{{- define "infergate.selector" -}}
app.kubernetes.io/name: infergate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "infergate.labels" -}}
{{ include "infergate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "infergate.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "infergate.keys" -}}
{{ .Values.keys.existingSecret | default (printf "%s-keys" (include "infergate.name" .)) }}
{{- end }}

{{- define "infergate.url" -}}
{{- $service := printf "%s://%s.%s.svc:%d" (ternary "https" "http" (ne .Values.tlsSecret "")) (include "infergate.name" .) .Release.Namespace (int .Values.service.port) -}}
{{ .Values.publicUrl | default $service }}
{{- end }}

{{/* The resource groups, "default" first, as a JSON list. */}}
{{- define "infergate.groups" -}}
{{- $default := dict "namespace" .Release.Namespace "simulator-image" (include "infergate.image" .) -}}
{{- $default = mergeOverwrite $default (deepCopy .Values.resourceGroup) (dict "name" "default" "in-cluster" true) -}}
{{ prepend (get .Values.config "resource-groups" | default list) $default | toJson }}
{{- end }}

{{/* The namespaces of this cluster in which replicas run, as a JSON list. */}}
{{- define "infergate.namespaces" -}}
{{- $all := list -}}
{{- range include "infergate.groups" . | fromJsonArray -}}
{{- if get . "in-cluster" -}}
{{- $all = concat $all (list (.namespace | default "default")) (values (.namespaces | default dict)) -}}
{{- end -}}
{{- end -}}
{{ $all | uniq | sortAlpha | toJson }}
{{- end }}

{{- define "infergate.config" -}}
{{ set (deepCopy .Values.config) "resource-groups" (include "infergate.groups" . | fromJsonArray) | toYaml }}
{{- end }}

{{/* A role's binding to Infergate's account. Takes the root, and the role's kind, name and namespace. */}}
{{- define "infergate.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "infergate.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "infergate.name" .root }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}
