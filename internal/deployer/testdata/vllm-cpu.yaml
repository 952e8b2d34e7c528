apiVersion: v1
kind: Service
metadata:
  labels:
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d
  namespace: models
spec:
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: http
  selector:
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    infergate.dev/serves: "true"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    infergate.dev/revision: 01900000-0000-7000-8000-000000000001
    infergate.dev/role: AGGREGATE
  name: chat-1a2b3c4d-r1
  namespace: models
spec:
  progressDeadlineSeconds: 86400
  replicas: 1
  selector:
    matchLabels:
      infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
      infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
      infergate.dev/revision: 01900000-0000-7000-8000-000000000001
      infergate.dev/role: AGGREGATE
  template:
    metadata:
      labels:
        infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
        infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
        infergate.dev/revision: 01900000-0000-7000-8000-000000000001
        infergate.dev/role: AGGREGATE
        infergate.dev/serves: "true"
        infernex.io/aggregateGroup: chat-1a2b3c4d
        openfuyao.com/engine: vllm
        openfuyao.com/pdRole: aggregate
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - s3://models/qwen
        - --host
        - 0.0.0.0
        - --port
        - $(PORT)
        - --enable-prompt-tokens-details
        - --enforce-eager
        - --max-model-len
        - auto
        - --served-model-name
        - chat
        command:
        - vllm
        - serve
        env:
        - name: PORT
          value: "8000"
        - name: VLLM_ENGINE_READY_TIMEOUT_S
          value: "86400"
        - name: VLLM_CPU_KVCACHE_SPACE
          value: "4"
        - name: VLLM_CPU_OMP_THREADS_BIND
          value: nobind
        - name: OMP_WAIT_POLICY
          value: PASSIVE
        - name: OMP_NUM_THREADS
          value: "4"
        image: vllm/vllm-openai-cpu:v0.32.0
        lifecycle:
          preStop:
            sleep:
              seconds: 120
        livenessProbe:
          failureThreshold: 10
          httpGet:
            path: /health
            port: http
          initialDelaySeconds: 60
          periodSeconds: 10
          terminationGracePeriodSeconds: 10
          timeoutSeconds: 15
        name: main
        ports:
        - containerPort: 8000
          name: http
          protocol: TCP
        readinessProbe:
          failureThreshold: 2
          httpGet:
            path: /health
            port: http
          periodSeconds: 10
          timeoutSeconds: 15
        resources:
          limits:
            cpu: "4"
            memory: 16Gi
          requests:
            cpu: "4"
            memory: 16Gi
        startupProbe:
          failureThreshold: 86400
          httpGet:
            path: /health
            port: http
          periodSeconds: 1
          timeoutSeconds: 15
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /dev/shm
          name: shm
      enableServiceLinks: false
      terminationGracePeriodSeconds: 150
      volumes:
      - emptyDir:
          medium: Memory
          sizeLimit: 2Gi
        name: shm
