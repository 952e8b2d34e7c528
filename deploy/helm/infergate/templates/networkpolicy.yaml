{{- if .Values.networkPolicy.enabled }}
{{- range include "infergate.namespaces" . | fromJsonArray }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Namespace }}-{{ include "infergate.name" $ }}
  namespace: {{ quote . }}
  labels: {{- include "infergate.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchExpressions: [{key: infergate.dev/deployment, operator: Exists}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
          podSelector:
            matchLabels: {{- include "infergate.selector" $ | nindent 14 }}
        # Workers reach their leader, decode reaches prefill, and components reach both.
        - podSelector:
            matchExpressions: [{key: infergate.dev/deployment, operator: Exists}]
        {{- range $.Values.networkPolicy.from }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
{{- end }}
