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
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  labels:
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
    infergate.dev/revision: 01900000-0000-7000-8000-000000000001
    infergate.dev/role: AGGREGATE
  name: chat-1a2b3c4d-r1
  namespace: models
spec:
  leaderWorkerTemplate:
    leaderTemplate:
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
          - --host
          - 0.0.0.0
          - --port
          - $(PORT)
          - --enable-metrics
          - --enable-cache-report
          - --dist-init-addr
          - $(LWS_LEADER_ADDRESS):20000
          - --nnodes
          - $(LWS_GROUP_SIZE)
          - --node-rank
          - $(LWS_WORKER_INDEX)
          - --served-model-name
          - chat
          - --tp-size
          - "8"
          - --dp-size
          - "2"
          - --enable-dp-attention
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
                seconds: 15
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
              cpu: "32"
              memory: 256Gi
              nvidia.com/gpu: "4"
            requests:
              cpu: "32"
              memory: 256Gi
              nvidia.com/gpu: "4"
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
        nodeSelector:
          gpu: h100
        terminationGracePeriodSeconds: 45
        volumes:
        - emptyDir:
            medium: Memory
            sizeLimit: 16Gi
          name: shm
    restartPolicy: RecreateGroupOnPodRestart
    size: 2
    workerTemplate:
      metadata:
        labels:
          infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
          infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
          infergate.dev/revision: 01900000-0000-7000-8000-000000000001
          infergate.dev/role: AGGREGATE
      spec:
        automountServiceAccountToken: false
        containers:
        - args:
          - --model-path
          - org/m
          - --host
          - 0.0.0.0
          - --port
          - $(PORT)
          - --enable-metrics
          - --enable-cache-report
          - --dist-init-addr
          - $(LWS_LEADER_ADDRESS):20000
          - --nnodes
          - $(LWS_GROUP_SIZE)
          - --node-rank
          - $(LWS_WORKER_INDEX)
          - --served-model-name
          - chat
          - --tp-size
          - "8"
          - --dp-size
          - "2"
          - --enable-dp-attention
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
                seconds: 15
          name: main
          ports:
          - containerPort: 30000
            name: http
            protocol: TCP
          resources:
            limits:
              cpu: "32"
              memory: 256Gi
              nvidia.com/gpu: "4"
            requests:
              cpu: "32"
              memory: 256Gi
              nvidia.com/gpu: "4"
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - mountPath: /dev/shm
            name: shm
        enableServiceLinks: false
        nodeSelector:
          gpu: h100
        terminationGracePeriodSeconds: 45
        volumes:
        - emptyDir:
            medium: Memory
            sizeLimit: 16Gi
          name: shm
  replicas: 1
  startupPolicy: LeaderCreated
