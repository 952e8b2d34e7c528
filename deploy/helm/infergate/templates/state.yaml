{{- /* Both outlast the release: the database is of no use without the key that encrypts its secrets. */}}
{{- if not .Values.keys.existingSecret }}
{{- $name := include "infergate.keys" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "infergate.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
data:
  {{- range list "admin-key" "encryption-key" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) }}
  {{- end }}
{{- end }}
{{- if not (or .Values.database.existingSecret .Values.persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "infergate.name" . }}
  labels: {{- include "infergate.labels" . | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- if kindIs "string" .Values.persistence.storageClass }}
  storageClassName: {{ quote .Values.persistence.storageClass }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.persistence.size }}}
{{- end }}
