{{- $name := include "infergate.name" . }}
{{- $sqlite := not .Values.database.existingSecret }}
{{- $scheme := ternary "HTTPS" "HTTP" (ne .Values.tlsSecret "") }}
{{- if and $sqlite (gt (int .Values.replicas) 1) }}
{{- fail "SQLite serves one instance: set database.existingSecret for PostgreSQL, or replicas to 1" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "infergate.labels" . | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "infergate.labels" . | nindent 4 }}
data:
  infergate.yaml: | {{- include "infergate.config" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "infergate.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "infergate.selector" . | nindent 4 }}
  ports:
    - {name: {{ lower $scheme }}, port: {{ .Values.service.port }}, targetPort: api}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "infergate.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if $sqlite }}
  strategy: {type: Recreate}
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- end }}
  selector:
    matchLabels: {{- include "infergate.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "infergate.labels" . | nindent 8 }}
      annotations: {{ merge (dict "infergate.dev/config" (include "infergate.config" . | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service called infergate would otherwise set INFERGATE_* variables, which are settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownSeconds 20 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: infergate
          image: {{ include "infergate.image" . | quote }}
          args:
            - serve
            - --config=/etc/infergate/config/infergate.yaml
            - --listen=0.0.0.0:8080
            - --data-dir=/data/infergate
            - {{ printf "--public-url=%s" (include "infergate.url" .) | quote }}
            - --shutdown-timeout={{ int .Values.shutdownSeconds }}s
            {{- if not $sqlite }}
            # Requests still arrive until every node has taken the pod out of the Service.
            - --shutdown-delay=5s
            {{- end }}
            {{- with .Values.metricsPort }}
            - --metrics-listen=0.0.0.0:{{ . }}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - --tls-cert=/etc/infergate/tls/tls.crt
            - --tls-key=/etc/infergate/tls/tls.key
            {{- end }}
          env:
            - name: INFERGATE_ADMIN_KEY
              valueFrom: {secretKeyRef: {name: {{ include "infergate.keys" . }}, key: admin-key}}
            - name: INFERGATE_ENCRYPTION_KEY
              valueFrom: {secretKeyRef: {name: {{ include "infergate.keys" . }}, key: encryption-key}}
            - name: INFERGATE_PREVIOUS_ENCRYPTION_KEY
              valueFrom: {secretKeyRef: {name: {{ include "infergate.keys" . }}, key: previous-encryption-key, optional: true}}
            {{- with .Values.database.existingSecret }}
            - name: INFERGATE_DATABASE
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: api, containerPort: 8080}
            {{- with .Values.metricsPort }}
            - {name: metrics, containerPort: {{ . }}}
            {{- end }}
          # Migrations run before it listens.
          startupProbe: {httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}, periodSeconds: 1, failureThreshold: 600}
          readinessProbe: {httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}, timeoutSeconds: 5, failureThreshold: 6}
          resources: {{ toJson .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/infergate/config, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /etc/infergate/tls, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: tmp, emptyDir: {}}
        {{- if $sqlite }}
        - {name: data, persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default $name }}}}
        {{- else }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- with .Values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "infergate.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "infergate.selector" . | nindent 6 }}
{{- end }}
