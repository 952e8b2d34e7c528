---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: hermes-router
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-hermes-router
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    infergate.dev/component: hermes-router
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-hermes-router
  namespace: models
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - inference.networking.k8s.io
  resources:
  - inferencepools
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - inference.networking.x-k8s.io
  resources:
  - inferenceobjectives
  - inferencemodelrewrites
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    infergate.dev/component: hermes-router
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-hermes-router
  namespace: models
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chat-1a2b3c4d-hermes-router
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-hermes-router
  namespace: models
---
apiVersion: inference.networking.k8s.io/v1
kind: InferencePool
metadata:
  labels:
    infergate.dev/component: hermes-router
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d
  namespace: models
spec:
  endpointPickerRef:
    name: chat-1a2b3c4d-hermes-router
    port:
      number: 9002
  selector:
    matchLabels:
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
      openfuyao.com/pdGroupID: chat-1a2b3c4d
  targetPorts:
  - number: 8000
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  labels:
    infergate.dev/component: hermes-router
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d
  namespace: models
spec:
  parentRefs:
  - name: public
    namespace: gateways
  rules:
  - backendRefs:
    - group: inference.networking.k8s.io
      kind: InferencePool
      name: chat-1a2b3c4d
      weight: 1
    filters:
    - type: URLRewrite
      urlRewrite:
        path:
          replacePrefixMatch: /v1
          type: ReplacePrefixMatch
    matches:
    - path:
        type: PathPrefix
        value: /models/chat-1a2b3c4d/v1
    timeouts:
      backendRequest: 0s
      request: 0s
---
apiVersion: v1
kind: Service
metadata:
  labels:
    infergate.dev/component: hermes-router
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-hermes-router
  namespace: models
spec:
  ports:
  - appProtocol: kubernetes.io/h2c
    name: grpc
    port: 9002
    protocol: TCP
    targetPort: grpc
  selector:
    infergate.dev/component: hermes-router
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: hermes-router
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-hermes-router
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: hermes-router
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: hermes-router
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: true
      containers:
      - args:
        - --pool-name=chat-1a2b3c4d
        - --pool-namespace=models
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
            - {type: tokenizer, parameters: {model: "org/m", socketPath: /var/run/tokenizer/tokenizer.sock}}
            - {type: prefix-cache-producer, parameters: {cacheIndexerAddress: "http://chat-1a2b3c4d-cache-indexer:8080"}}
            - {type: kvcache-aware-scorer}
            - {type: min-score-picker}
          schedulingProfiles:
            - name: default
              plugins:
                - pluginRef: request-lifecycle-tracker
                - pluginRef: inflight-data-producer
                - pluginRef: tokenizer
                - pluginRef: prefix-cache-producer
                - pluginRef: kvcache-aware-scorer
                - pluginRef: min-score-picker
        image: cr.openfuyao.cn/openfuyao/hermes-router:26.6.0
        livenessProbe:
          grpc:
            port: 9003
            service: liveness
          timeoutSeconds: 5
        name: main
        ports:
        - containerPort: 9002
          name: grpc
          protocol: TCP
        - containerPort: 9003
          name: grpc-health
          protocol: TCP
        - containerPort: 9090
          name: metrics
          protocol: TCP
        readinessProbe:
          grpc:
            port: 9003
            service: readiness
          timeoutSeconds: 5
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        startupProbe:
          failureThreshold: 150
          grpc:
            port: 9003
            service: liveness
          periodSeconds: 2
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /var/run/tokenizer
          name: tokenizer
      - args:
        - --socket-path
        - /var/run/tokenizer/tokenizer.sock
        env:
        - name: TOKENIZER_PROVIDER
          value: huggingface
        image: cr.openfuyao.cn/openfuyao/hermes-router-tokenizer:26.6.0
        name: tokenizer
        resources: {}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /var/run/tokenizer
          name: tokenizer
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-hermes-router
      volumes:
      - emptyDir: {}
        name: tokenizer
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: cache-indexer
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-cache-indexer
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    infergate.dev/component: cache-indexer
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-cache-indexer-engines
  namespace: models
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    infergate.dev/component: cache-indexer
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-cache-indexer-engines
  namespace: models
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chat-1a2b3c4d-cache-indexer-engines
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-cache-indexer
  namespace: models
---
apiVersion: v1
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
        engineKey: "infernex.io/pdEngineGroup"
        engineValue: "chat-1a2b3c4d"
        pdRoleKey: "openfuyao.com/pdRole"
        pdRoleValue: ["prefill"]
        kvManagerKey: infergate.dev/kv-manager
        kvManagerValue: "chat-1a2b3c4d"
      vllm: {zmqPortName: zmq-pub}
      mooncakeMaster: {httpPortName: http, rpcPortName: rpc, httpPort: 9003, rpcPort: 0}
    ingest:
      l1: {backoffInitial: 1s, backoffMax: 30s}
      l3: {scheme: http, pollInterval: 10s, httpTimeout: 5s}
kind: ConfigMap
metadata:
  labels:
    infergate.dev/component: cache-indexer
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-cache-indexer
  namespace: models
---
apiVersion: v1
kind: Service
metadata:
  labels:
    infergate.dev/component: cache-indexer
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-cache-indexer
  namespace: models
spec:
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: http
  selector:
    infergate.dev/component: cache-indexer
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: cache-indexer
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-cache-indexer
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: cache-indexer
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      annotations:
        infergate.dev/config: c7ab7f229e8c914d
      labels:
        infergate.dev/component: cache-indexer
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: true
      containers:
      - env:
        - name: POD_NAMESPACE
          value: models
        image: cr.openfuyao.cn/openfuyao/cache-indexer:26.6.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: http
          initialDelaySeconds: 5
        name: main
        ports:
        - containerPort: 28080
          name: http
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: http
          periodSeconds: 5
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/cache-indexer
          name: config
          readOnly: true
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-cache-indexer
      volumes:
      - configMap:
          name: chat-1a2b3c4d-cache-indexer
        name: config
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: mooncake-master
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-mooncake-master
  namespace: models
---
apiVersion: v1
kind: Service
metadata:
  labels:
    infergate.dev/component: mooncake-master
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-mooncake-master
  namespace: models
spec:
  ports:
  - name: rpc
    port: 30089
    protocol: TCP
    targetPort: rpc
  selector:
    infergate.dev/component: mooncake-master
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: mooncake-master
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-mooncake-master
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: mooncake-master
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: mooncake-master
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
        infergate.dev/kv-manager: chat-1a2b3c4d
        openfuyao.com/kvmanager: mooncake
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --port=50051
        - --metrics_port=9003
        - --eviction_high_watermark_ratio=0.9
        - --eviction_ratio=0.1
        command:
        - /bin/sh
        - -c
        - LD_LIBRARY_PATH="/usr/local/lib:/usr/local/Ascend/ascend-toolkit/latest/lib64:$LD_LIBRARY_PATH"
          exec mooncake_master "$@"
        - sh
        image: hub.oepkgs.net/openfuyao/ascend/vllm-ascend:v0.18.0
        name: main
        ports:
        - containerPort: 50051
          name: rpc
          protocol: TCP
        - containerPort: 9003
          name: http
          protocol: TCP
        readinessProbe:
          periodSeconds: 5
          tcpSocket:
            port: rpc
        resources: {}
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-mooncake-master
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: mooncake-metadata
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-mooncake-metadata
  namespace: models
---
apiVersion: v1
kind: Service
metadata:
  labels:
    infergate.dev/component: mooncake-metadata
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-mooncake-metadata
  namespace: models
spec:
  ports:
  - name: redis
    port: 6379
    protocol: TCP
    targetPort: redis
  selector:
    infergate.dev/component: mooncake-metadata
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: mooncake-metadata
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-mooncake-metadata
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: mooncake-metadata
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: mooncake-metadata
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: false
      containers:
      - image: redis:8.6.1
        name: main
        ports:
        - containerPort: 6379
          name: redis
          protocol: TCP
        readinessProbe:
          periodSeconds: 5
          tcpSocket:
            port: redis
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      securityContext:
        fsGroup: 999
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
      serviceAccountName: chat-1a2b3c4d-mooncake-metadata
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-elastic-scaler
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-elastic-scaler
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-elastic-scaler
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-elastic-scaler
  namespace: models
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - elasticscaler.io
  resources:
  - elasticscalers
  - elasticscalers/status
  - elasticscalers/finalizers
  verbs:
  - update
  - patch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - create
  - update
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - deployments/scale
  - statefulsets/scale
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets/scale
  verbs:
  - get
  - update
  - patch
- apiGroups:
  - autoscaling.openfuyao.com
  resources:
  - resourcescalinggroups/scale
  verbs:
  - get
  - update
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-elastic-scaler
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-elastic-scaler
  namespace: models
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chat-1a2b3c4d-pd-orchestrator-elastic-scaler
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-pd-orchestrator-elastic-scaler
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-elastic-scaler
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-elastic-scaler
rules:
- apiGroups:
  - elasticscaler.io
  resources:
  - elasticscalers
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - autoscaling.openfuyao.com
  resources:
  - resourcescalinggroups
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-elastic-scaler
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-elastic-scaler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-elastic-scaler
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-pd-orchestrator-elastic-scaler
  namespace: models
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    infergate.dev/certificate: chat-1a2b3c4d-pd-orchestrator-elastic-scaler.models.svc
  labels:
    infergate.dev/component: pd-orchestrator-elastic-scaler
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-elastic-scaler-certificate
  namespace: models
type: kubernetes.io/tls
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-elastic-scaler
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-elastic-scaler
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: pd-orchestrator-elastic-scaler
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: pd-orchestrator-elastic-scaler
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: true
      containers:
      - args:
        - --leader-elect
        - --health-probe-bind-address=:8081
        - --enable-admission-webhook
        - --webhook-cert-path=/tmp/k8s-webhook-server/serving-certs
        image: cr.openfuyao.cn/openfuyao/elastic-scaler:26.6.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: 8081
          initialDelaySeconds: 15
          periodSeconds: 20
        name: main
        ports:
        - containerPort: 9443
          name: webhook-server
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: 8081
          periodSeconds: 10
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp/k8s-webhook-server/serving-certs
          name: certificate
          readOnly: true
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-pd-orchestrator-elastic-scaler
      volumes:
      - name: certificate
        secret:
          secretName: chat-1a2b3c4d-pd-orchestrator-elastic-scaler-certificate
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-tidal
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-tidal
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-tidal
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-tidal
  namespace: models
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - tidal.io
  resources:
  - tidals/status
  - tidals/finalizers
  verbs:
  - get
  - update
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  verbs:
  - get
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - get
- apiGroups:
  - autoscaling.openfuyao.com
  resources:
  - resourcescalinggroups
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-tidal
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-tidal
  namespace: models
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chat-1a2b3c4d-pd-orchestrator-tidal
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-pd-orchestrator-tidal
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-tidal
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-tidal
rules:
- apiGroups:
  - tidal.io
  resources:
  - tidals
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-tidal
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-tidal
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-tidal
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-pd-orchestrator-tidal
  namespace: models
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-tidal
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-tidal
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: pd-orchestrator-tidal
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: pd-orchestrator-tidal
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: true
      containers:
      - image: cr.openfuyao.cn/openfuyao/tidal:26.6.0
        name: main
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-pd-orchestrator-tidal
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-rsg
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-rsg
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-rsg
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-rsg
  namespace: models
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - autoscaling.openfuyao.com
  resources:
  - resourcescalinggroups
  - resourcescalinggroups/status
  - resourcescalinggroups/finalizers
  verbs:
  - update
  - patch
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - controllerrevisions
  verbs:
  - create
  - update
  - patch
  - delete
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - create
  - update
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - services
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-rsg
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-rsg
  namespace: models
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chat-1a2b3c4d-pd-orchestrator-rsg
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-pd-orchestrator-rsg
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-rsg
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-rsg
rules:
- apiGroups:
  - autoscaling.openfuyao.com
  resources:
  - resourcescalinggroups
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - replicasets
  - controllerrevisions
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-rsg
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-rsg
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: infergate-models-chat-1a2b3c4d-pd-orchestrator-rsg
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-pd-orchestrator-rsg
  namespace: models
---
apiVersion: v1
kind: Secret
metadata:
  annotations:
    infergate.dev/certificate: chat-1a2b3c4d-pd-orchestrator-rsg.models.svc
  labels:
    infergate.dev/component: pd-orchestrator-rsg
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-rsg-certificate
  namespace: models
type: kubernetes.io/tls
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: pd-orchestrator-rsg
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-pd-orchestrator-rsg
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: pd-orchestrator-rsg
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: pd-orchestrator-rsg
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: true
      containers:
      - args:
        - --leader-elect
        - --health-probe-bind-address=:8081
        image: cr.openfuyao.cn/openfuyao/resource-scaling-group:26.6.0
        livenessProbe:
          httpGet:
            path: /healthz
            port: 8081
          initialDelaySeconds: 15
          periodSeconds: 20
        name: main
        ports:
        - containerPort: 9443
          name: webhook-server
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /readyz
            port: 8081
          periodSeconds: 10
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /tmp/k8s-webhook-server/serving-certs
          name: certificate
          readOnly: true
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-pd-orchestrator-rsg
      volumes:
      - name: certificate
        secret:
          secretName: chat-1a2b3c4d-pd-orchestrator-rsg-certificate
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: eagle-eye-hardware-monitor
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-hardware-monitor
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    infergate.dev/component: eagle-eye-hardware-monitor
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-hardware-monitor-engines
  namespace: models
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    infergate.dev/component: eagle-eye-hardware-monitor
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-hardware-monitor-engines
  namespace: models
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chat-1a2b3c4d-eagle-eye-hardware-monitor-engines
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-eagle-eye-hardware-monitor
  namespace: models
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    infergate.dev/component: eagle-eye-hardware-monitor
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-hardware-monitor
  namespace: models
spec:
  selector:
    matchLabels:
      infergate.dev/component: eagle-eye-hardware-monitor
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: eagle-eye-hardware-monitor
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: true
      containers:
      - env:
        - name: MODULE_NAME
          value: hardware-monitor
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: spec.nodeName
        image: cr.openfuyao.cn/openfuyao/eagle-eye-hardware-monitor:26.6.0
        name: main
        ports:
        - containerPort: 8537
          name: http
          protocol: TCP
        resources: {}
        securityContext:
          privileged: true
          readOnlyRootFilesystem: true
          runAsUser: 0
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/localtime
          name: localtime
          readOnly: true
        - mountPath: /usr/local/Ascend/driver
          name: driver
          readOnly: true
        - mountPath: /usr/local/dcmi
          name: dcmi
          readOnly: true
        - mountPath: /tmp
          name: tmp
        - mountPath: /var/log/hardware-monitor
          name: logs
        - mountPath: /run/containerd
          name: containerd
          readOnly: true
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-eagle-eye-hardware-monitor
      volumes:
      - hostPath:
          path: /etc/localtime
        name: localtime
      - hostPath:
          path: /usr/local/Ascend/driver
          type: Directory
        name: driver
      - hostPath:
          path: /usr/local/dcmi
          type: Directory
        name: dcmi
      - emptyDir: {}
        name: tmp
      - emptyDir: {}
        name: logs
      - hostPath:
          path: /run/containerd
          type: Directory
        name: containerd
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: eagle-eye-hardware-diagnosis
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-hardware-diagnosis
  namespace: models
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: eagle-eye-hardware-diagnosis
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-hardware-diagnosis
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: eagle-eye-hardware-diagnosis
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: eagle-eye-hardware-diagnosis
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: MODULE_NAME
          value: hardware-diagnosis
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: spec.nodeName
        image: cr.openfuyao.cn/openfuyao/eagle-eye-hardware-diagnosis:26.6.0
        name: main
        ports:
        - containerPort: 8538
          name: diagnosis
          protocol: TCP
        resources: {}
        securityContext:
          privileged: true
          readOnlyRootFilesystem: true
          runAsUser: 0
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/localtime
          name: localtime
          readOnly: true
        - mountPath: /usr/local/Ascend/driver
          name: driver
          readOnly: true
        - mountPath: /usr/local/dcmi
          name: dcmi
          readOnly: true
        - mountPath: /tmp
          name: tmp
        - mountPath: /var/log/hardware-diagnosis
          name: logs
        - mountPath: /run/containerd
          name: containerd
          readOnly: true
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-eagle-eye-hardware-diagnosis
      volumes:
      - hostPath:
          path: /etc/localtime
        name: localtime
      - hostPath:
          path: /usr/local/Ascend/driver
          type: Directory
        name: driver
      - hostPath:
          path: /usr/local/dcmi
          type: Directory
        name: dcmi
      - emptyDir: {}
        name: tmp
      - emptyDir: {}
        name: logs
      - hostPath:
          path: /run/containerd
          type: Directory
        name: containerd
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: eagle-eye-network-performance-exporter
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-network-performance-exporter
  namespace: models
---
apiVersion: v1
kind: Service
metadata:
  labels:
    infergate.dev/component: eagle-eye-network-performance-exporter
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-network-performance-exporter
  namespace: models
spec:
  ports:
  - name: metrics
    port: 8222
    protocol: TCP
    targetPort: metrics
  selector:
    infergate.dev/component: eagle-eye-network-performance-exporter
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  labels:
    infergate.dev/component: eagle-eye-network-performance-exporter
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-eagle-eye-network-performance-exporter
  namespace: models
spec:
  selector:
    matchLabels:
      infergate.dev/component: eagle-eye-network-performance-exporter
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: eagle-eye-network-performance-exporter
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --web-listen-port
        - "8222"
        - --collector-interval
        - "15"
        env:
        - name: MODULE_NAME
          value: network-performance-exporter
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              apiVersion: v1
              fieldPath: spec.nodeName
        image: cr.openfuyao.cn/openfuyao/eagle-eye-network-performance-exporter:26.6.0
        name: main
        ports:
        - containerPort: 8222
          name: metrics
          protocol: TCP
        resources: {}
        securityContext:
          privileged: true
          readOnlyRootFilesystem: true
          runAsUser: 0
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/localtime
          name: localtime
          readOnly: true
        - mountPath: /usr/local/Ascend/driver
          name: driver
          readOnly: true
        - mountPath: /usr/local/dcmi
          name: dcmi
          readOnly: true
        - mountPath: /tmp
          name: tmp
        - mountPath: /var/log/network-performance-exporter
          name: logs
        - mountPath: /sys
          name: sys
          readOnly: true
        - mountPath: /proc
          name: proc
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-eagle-eye-network-performance-exporter
      volumes:
      - hostPath:
          path: /etc/localtime
        name: localtime
      - hostPath:
          path: /usr/local/Ascend/driver
          type: Directory
        name: driver
      - hostPath:
          path: /usr/local/dcmi
          type: Directory
        name: dcmi
      - emptyDir: {}
        name: tmp
      - emptyDir: {}
        name: logs
      - hostPath:
          path: /sys
          type: Directory
        name: sys
      - hostPath:
          path: /proc
          type: Directory
        name: proc
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    infergate.dev/component: proxy-server
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-proxy-server
  namespace: models
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    infergate.dev/component: proxy-server
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-proxy-server-engines
  namespace: models
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    infergate.dev/component: proxy-server
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-proxy-server-engines
  namespace: models
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chat-1a2b3c4d-proxy-server-engines
subjects:
- kind: ServiceAccount
  name: chat-1a2b3c4d-proxy-server
  namespace: models
---
apiVersion: v1
kind: Service
metadata:
  labels:
    infergate.dev/component: proxy-server
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-proxy-server
  namespace: models
spec:
  ports:
  - name: http
    port: 8000
    protocol: TCP
    targetPort: http
  selector:
    infergate.dev/component: proxy-server
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/component: proxy-server
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-proxy-server
  namespace: models
spec:
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/component: proxy-server
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  template:
    metadata:
      labels:
        infergate.dev/component: proxy-server
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
        openfuyao.com/pdGroupID: chat-1a2b3c4d
        openfuyao.com/pdRole: leader
    spec:
      automountServiceAccountToken: true
      containers:
      - args:
        - --host=0.0.0.0
        - --port=8000
        - --namespace=models
        - --prefiller-label=openfuyao.com/pdRole=prefill,openfuyao.com/pdGroupID=chat-1a2b3c4d
        - --decoder-label=openfuyao.com/pdRole=decode,openfuyao.com/pdGroupID=chat-1a2b3c4d
        - --prefiller-container=main
        - --decoder-container=main
        - --prefiller-port-name=http
        - --decoder-port-name=http
        - --discovery-interval=10
        command:
        - python3
        - k8s_proxy_server_example.py
        image: cr.openfuyao.cn/openfuyao/proxy-server:26.6.0
        name: main
        ports:
        - containerPort: 8000
          name: http
          protocol: TCP
        readinessProbe:
          periodSeconds: 5
          tcpSocket:
            port: http
        resources: {}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          seccompProfile:
            type: RuntimeDefault
        terminationMessagePolicy: FallbackToLogsOnError
      enableServiceLinks: false
      serviceAccountName: chat-1a2b3c4d-proxy-server
