# The managed components. This is a Go template over `componentValues` in componentobjects.go, and each entry is a
# Component. An entry's workload, Service and ServiceAccount are all called <prefix>-<name>. Its pod's
# first container is `main`, and its Service leads to that container's first port.

{{define "openfuyao"}}cr.openfuyao.cn/openfuyao/{{.}}:26.6.0{{end}}
{{define "read"}}verbs: [get, list, watch]{{end}}
{{define "write"}}verbs: [create, update, patch, delete]{{end}}

{{define "confined"}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
{{end}}

{{define "election"}}
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
    - {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{end}}

{{define "manager"}}
          ports: [{name: webhook-server, containerPort: 9443}]
          livenessProbe: {httpGet: {path: /healthz, port: 8081}, initialDelaySeconds: 15, periodSeconds: 20}
          readinessProbe: {httpGet: {path: /readyz, port: 8081}, periodSeconds: 10}
          volumeMounts: [{name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}]
          {{template "confined"}}
      volumes: [{name: certificate, secret: {secretName: "{{.}}-certificate"}}]
{{end}}

{{/* It ends within the list of the pod's volumes. */}}
{{define "ascend"}}
          image: {{template "openfuyao" print "eagle-eye-" .}}
          env:
            - {name: MODULE_NAME, value: {{.}}}
            - {name: NODE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: localtime, mountPath: /etc/localtime, readOnly: true}
            - {name: driver, mountPath: /usr/local/Ascend/driver, readOnly: true}
            - {name: dcmi, mountPath: /usr/local/dcmi, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            - {name: logs, mountPath: /var/log/{{.}}}
          {{- if eq . "network-performance-exporter"}}
            - {name: sys, mountPath: /sys, readOnly: true}
            - {name: proc, mountPath: /proc}
          {{- else}}
            - {name: containerd, mountPath: /run/containerd, readOnly: true}
          {{- end}}
      volumes:
        - {name: localtime, hostPath: {path: /etc/localtime}}
        - {name: driver, hostPath: {path: /usr/local/Ascend/driver, type: Directory}}
        - {name: dcmi, hostPath: {path: /usr/local/dcmi, type: Directory}}
        - {name: tmp, emptyDir: {}}
        - {name: logs, emptyDir: {}}
{{end}}

- name: hermes-router
  description: An endpoint picker for a Gateway, with its InferencePool. It scores engines by load and KV cache hits.
  needs: >-
    the InferencePool CRD of the Gateway API Inference Extension. Requests through a Gateway go straight to
    the engines, without Infergate's keys, limits and draining
  servicePort: 9002
  appProtocol: kubernetes.io/h2c
  {{- $hits := and (.Has "cache-indexer") .Repository}}
  pod:
    spec:
      containers:
        - name: main
          image: {{template "openfuyao" "hermes-router"}}
          args:
            - --pool-name={{.Prefix}}
            - --pool-namespace={{.Namespace}}
            - --pool-group=inference.networking.k8s.io
            - --config-text
            - |
              apiVersion: inference.networking.x-k8s.io/v1alpha1
              kind: EndpointPickerConfig
              plugins:
                - {type: metrics-data-source, parameters: {scheme: http, path: /metrics}}
                - {type: core-metrics-extractor}
                - {type: request-lifecycle-tracker, parameters: {storeName: inflight}}
                - {type: inflight-data-producer, parameters: {storeName: inflight}}
              {{- if $hits}}
                - {type: tokenizer, parameters: {model: "{{.Repository}}", socketPath: /var/run/tokenizer/tokenizer.sock}}
                - {type: prefix-cache-producer, parameters: {cacheIndexerAddress: "http://{{.Address "cache-indexer" 8080}}"}}
              {{- end}}
                - {type: kvcache-aware-scorer}
                - {type: min-score-picker}
              schedulingProfiles:
                - name: default
                  plugins:
                    - pluginRef: request-lifecycle-tracker
                    - pluginRef: inflight-data-producer
                  {{- if $hits}}
                    - pluginRef: tokenizer
                    - pluginRef: prefix-cache-producer
                  {{- end}}
                    - pluginRef: kvcache-aware-scorer
                    - pluginRef: min-score-picker
          ports:
            - {name: grpc, containerPort: 9002}
            - {name: grpc-health, containerPort: 9003}
            - {name: metrics, containerPort: 9090}
          startupProbe: {grpc: {port: 9003, service: liveness}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {grpc: {port: 9003, service: liveness}, timeoutSeconds: 5}
          readinessProbe: {grpc: {port: 9003, service: readiness}, timeoutSeconds: 5}
          {{template "confined"}}
      {{- if $hits}}
          volumeMounts: [{name: tokenizer, mountPath: /var/run/tokenizer}]
        - name: tokenizer
          image: {{template "openfuyao" "hermes-router-tokenizer"}}
          args: [--socket-path, /var/run/tokenizer/tokenizer.sock]
          env: [{name: TOKENIZER_PROVIDER, value: huggingface}]
          volumeMounts: [{name: tokenizer, mountPath: /var/run/tokenizer}]
      volumes: [{name: tokenizer, emptyDir: {}}]
      {{- end}}
  rules:
    - {apiGroups: [""], resources: [pods], {{template "read"}}}
    - {apiGroups: [inference.networking.k8s.io], resources: [inferencepools], {{template "read"}}}
    - {apiGroups: [inference.networking.x-k8s.io], resources: [inferenceobjectives, inferencemodelrewrites], {{template "read"}}}
  objects:
    - apiVersion: inference.networking.k8s.io/v1
      kind: InferencePool
      name: "{{.Prefix}}"
      content:
        spec:
          selector: {matchLabels: {{json .Pool}}}
          targetPorts: [{{range .Ports}}{number: {{.}}}, {{end}}]
          endpointPickerRef: {name: "{{.Prefix}}-hermes-router", port: {number: {{.Port "hermes-router" 9002}}}}
    {{- if .Gateway}}
    - apiVersion: gateway.networking.k8s.io/v1
      kind: HTTPRoute
      name: "{{.Prefix}}"
      content:
        spec:
          parentRefs: [{{json .Gateway}}]
          # One rule only: each rule to a pool would send the picker every request again.
          rules:
            - matches: [{path: {type: PathPrefix, value: /{{.Namespace}}/{{.Prefix}}/v1}}]
              filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /v1}}}]
              backendRefs: [{group: inference.networking.k8s.io, kind: InferencePool, name: "{{.Prefix}}", weight: 1}]
              timeouts: {request: 0s, backendRequest: 0s}
    {{- end}}

- name: cache-indexer
  description: An index of which engine holds which prompt's KV cache, fed by vLLM's events.
  servicePort: 8080
  pod:
    spec:
      containers:
        - name: main
          image: {{template "openfuyao" "cache-indexer"}}
          env: [{name: POD_NAMESPACE, value: "{{.EngineNamespace}}"}]
          ports: [{name: http, containerPort: 28080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, initialDelaySeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5}
          volumeMounts: [{name: config, mountPath: /etc/cache-indexer, readOnly: true}]
          {{template "confined"}}
      volumes: [{name: config, configMap: {name: "{{.Prefix}}-cache-indexer"}}]
  engineRules:
    - {apiGroups: [""], resources: [pods], {{template "read"}}}
  objects:
    - apiVersion: v1
      kind: ConfigMap
      name: "{{.Prefix}}-cache-indexer"
      content:
        data:
          config.yaml: |
            http:
              addr: ":28080"
              shutdownTimeout: 10s
              readHeaderTimeout: 10s
              readTimeout: 30s
              writeTimeout: 30s
              idleTimeout: 120s
              maxHeaderBytes: 1048576
              maxHitRateBodyBytes: 4194304
            log: {level: info}
            blockKey: {pythonHashSeed: "0", prefixCachingHashAlgo: sha256_cbor, useIntBlockHashes: true}
            discovery:
              refreshInterval: 10s
              segmentsFetchTimeout: 2s
              labels:
                engineKey: {{json .Engines.Key}}
                engineValue: {{json .Engines.Value}}
                pdRoleKey: {{json .Engines.RoleKey}}
                pdRoleValue: {{json .Engines.Publishers}}
                kvManagerKey: infergate.dev/kv-manager
                kvManagerValue: "{{.Prefix}}"
              vllm: {zmqPortName: zmq-pub}
              mooncakeMaster: {httpPortName: http, rpcPortName: rpc, httpPort: 9003, rpcPort: 0}
            ingest:
              l1: {backoffInitial: 1s, backoffMax: 30s}
              l3: {scheme: http, pollInterval: 10s, httpTimeout: 5s}

- name: mooncake-master
  group: mooncake
  description: The coordinator of Mooncake's shared KV store.
  servicePort: 30089
  pod:
    metadata:
      labels: {openfuyao.com/kvmanager: mooncake, infergate.dev/kv-manager: "{{.Prefix}}"}
    spec:
      containers:
        - name: main
          image: hub.oepkgs.net/openfuyao/ascend/vllm-ascend:v0.18.0
          # The image keeps Mooncake's and Ascend's libraries off the default path.
          command:
            - /bin/sh
            - -c
            - LD_LIBRARY_PATH="/usr/local/lib:/usr/local/Ascend/ascend-toolkit/latest/lib64:$LD_LIBRARY_PATH" exec mooncake_master "$@"
            - sh
          args: [--port=50051, --metrics_port=9003, --eviction_high_watermark_ratio=0.9, --eviction_ratio=0.1]
          ports: [{name: rpc, containerPort: 50051}, {name: http, containerPort: 9003}]
          readinessProbe: {tcpSocket: {port: rpc}, periodSeconds: 5}

- name: mooncake-metadata
  group: mooncake
  description: The Redis in which Mooncake keeps its metadata.
  servicePort: 6379
  pod:
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      containers:
        - name: main
          image: redis:8.6.1
          ports: [{name: redis, containerPort: 6379}]
          readinessProbe: {tcpSocket: {port: redis}, periodSeconds: 5}
          {{template "confined"}}

# The orchestrators watch the whole cluster, but may write only in the deployment's namespace.
- name: pd-orchestrator-elastic-scaler
  group: pd-orchestrator
  description: Scales workloads on metrics or events, as ElasticScaler objects say.
  needs: its CRD, ElasticScaler, and scaling.external on what it scales
  certificate: true
  pod:
    spec:
      containers:
        - name: main
          image: {{template "openfuyao" "elastic-scaler"}}
          args:
            - --leader-elect
            - --health-probe-bind-address=:8081
            - --enable-admission-webhook
            - --webhook-cert-path=/tmp/k8s-webhook-server/serving-certs
          {{template "manager" print .Prefix "-pd-orchestrator-elastic-scaler"}}
  rules:
    {{template "election"}}
    - {apiGroups: [elasticscaler.io], resources: [elasticscalers, elasticscalers/status, elasticscalers/finalizers], verbs: [update, patch]}
    - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], {{template "write"}}}
    - {apiGroups: [apps], resources: [deployments/scale, statefulsets/scale], verbs: [get, update, patch]}
    - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets/scale], verbs: [get, update, patch]}
    - {apiGroups: [autoscaling.openfuyao.com], resources: [resourcescalinggroups/scale], verbs: [get, update, patch]}
  clusterRules:
    - {apiGroups: [elasticscaler.io], resources: [elasticscalers], {{template "read"}}}
    - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], {{template "read"}}}
    - {apiGroups: [apps], resources: [deployments, statefulsets], {{template "read"}}}
    - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], {{template "read"}}}
    - {apiGroups: [autoscaling.openfuyao.com], resources: [resourcescalinggroups], {{template "read"}}}

- name: pd-orchestrator-tidal
  group: pd-orchestrator
  description: Sets replica counts on a schedule, as Tidal objects say.
  needs: its CRD, Tidal, and scaling.external on what it scales
  pod:
    spec:
      containers:
        - name: main
          image: {{template "openfuyao" "tidal"}}
          {{template "confined"}}
  rules:
    {{template "election"}}
    - {apiGroups: [tidal.io], resources: [tidals/status, tidals/finalizers], verbs: [get, update]}
    - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get]}
    - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
    - {apiGroups: [autoscaling.openfuyao.com], resources: [resourcescalinggroups], verbs: [get]}
  clusterRules:
    - {apiGroups: [tidal.io], resources: [tidals], {{template "read"}}}

- name: pd-orchestrator-rsg
  group: pd-orchestrator
  description: Scales several workloads as one, as ResourceScalingGroup objects say.
  needs: its CRD, ResourceScalingGroup, and scaling.external on what it scales
  certificate: true
  pod:
    spec:
      containers:
        - name: main
          image: {{template "openfuyao" "resource-scaling-group"}}
          args: [--leader-elect, "--health-probe-bind-address=:8081"]
          {{template "manager" print .Prefix "-pd-orchestrator-rsg"}}
  rules:
    {{template "election"}}
    - apiGroups: [autoscaling.openfuyao.com]
      resources: [resourcescalinggroups, resourcescalinggroups/status, resourcescalinggroups/finalizers]
      verbs: [update, patch]
    - {apiGroups: [apps], resources: [deployments, statefulsets, controllerrevisions], {{template "write"}}}
    - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], {{template "write"}}}
    - {apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, create, update, patch, delete]}
  clusterRules:
    - {apiGroups: [autoscaling.openfuyao.com], resources: [resourcescalinggroups], {{template "read"}}}
    - {apiGroups: [apps], resources: [deployments, statefulsets, replicasets, controllerrevisions], {{template "read"}}}
    - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], {{template "read"}}}

- name: eagle-eye-hardware-monitor
  group: eagle-eye
  description: Monitors the Ascend hardware of each node.
  needs: &ascend Ascend drivers on its nodes, and a NATS server at nats.nats:4222
  perNode: true
  pod:
    spec:
      containers:
        - name: main
          ports: [{name: http, containerPort: 8537}]
          {{template "ascend" "hardware-monitor"}}
        - {name: containerd, hostPath: {path: /run/containerd, type: Directory}}
  engineRules:
    - {apiGroups: [""], resources: [pods], {{template "read"}}}

- name: eagle-eye-hardware-diagnosis
  group: eagle-eye
  description: Diagnoses faults in what the hardware monitor reports.
  needs: *ascend
  pod:
    spec:
      containers:
        - name: main
          ports: [{name: diagnosis, containerPort: 8538}]
          {{template "ascend" "hardware-diagnosis"}}
        - {name: containerd, hostPath: {path: /run/containerd, type: Directory}}

- name: eagle-eye-network-performance-exporter
  group: eagle-eye
  description: Exports the network metrics of each node.
  needs: *ascend
  perNode: true
  servicePort: 8222
  pod:
    spec:
      containers:
        - name: main
          args: [--web-listen-port, "8222", --collector-interval, "15"]
          ports: [{name: metrics, containerPort: 8222}]
          {{template "ascend" "network-performance-exporter"}}
        - {name: sys, hostPath: {path: /sys, type: Directory}}
        - {name: proc, hostPath: {path: /proc, type: Directory}}

- name: proxy-server
  description: Sends each request to prefill and then to decode, for clients that bypass Infergate's own gateway.
  servicePort: 8000
  pod:
    metadata:
      labels: {{json .ProxyLabels}}
    spec:
      containers:
        - name: main
          image: {{template "openfuyao" "proxy-server"}}
          command: [python3, k8s_proxy_server_example.py]
          args:
            - --host=0.0.0.0
            - --port=8000
            - --namespace={{.EngineNamespace}}
            - {{json (print "--prefiller-label=" .Engines.Prefill)}}
            - {{json (print "--decoder-label=" .Engines.Decode)}}
            - --prefiller-container=main
            - --decoder-container=main
            - --prefiller-port-name=http
            - --decoder-port-name=http
            - --discovery-interval=10
          ports: [{name: http, containerPort: 8000}]
          readinessProbe: {tcpSocket: {port: http}, periodSeconds: 5}
          {{template "confined"}}
  engineRules:
    - {apiGroups: [""], resources: [pods], {{template "read"}}}
