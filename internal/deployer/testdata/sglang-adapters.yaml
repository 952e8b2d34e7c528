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
        openfuyao.com/engine: sglang
        openfuyao.com/pdRole: aggregate
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --model-path
        - org/m
        - --revision
        - main
        - --host
        - 0.0.0.0
        - --port
        - $(PORT)
        - --enable-metrics
        - --enable-cache-report
        - --enable-lora
        - --lora-paths
        - sql=/adapters/0
        - --served-model-name
        - chat
        - --context-length
        - "4096"
        - --mem-fraction-static
        - "0.8"
        command:
        - python3
        - -m
        - sglang.launch_server
        env:
        - name: PORT
          value: "30000"
        - name: SGLANG_ENABLE_HEALTH_ENDPOINT_GENERATION
          value: "false"
        image: lmsysorg/sglang:v0.5.18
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
        - containerPort: 30000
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
            nvidia.com/gpu: "1"
          requests:
            nvidia.com/gpu: "1"
        startupProbe:
          failureThreshold: 86400
          httpGet:
            path: /health
            port: http
          periodSeconds: 1
          timeoutSeconds: 15
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /adapters/0
          name: files-0
          readOnly: true
          subPath: sql
        - mountPath: /dev/shm
          name: shm
      enableServiceLinks: false
      terminationGracePeriodSeconds: 150
      volumes:
      - name: files-0
        persistentVolumeClaim:
          claimName: store
          readOnly: true
      - emptyDir:
          medium: Memory
          sizeLimit: 2Gi
        name: shm
