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
          openfuyao.com/engine: vllm
          openfuyao.com/pdRole: aggregate
      spec:
        automountServiceAccountToken: false
        containers:
        - args:
          - org/m
          - --host
          - 0.0.0.0
          - --port
          - $(PORT)
          - --enable-prompt-tokens-details
          - --data-parallel-size-local
          - "1"
          - --data-parallel-address
          - $(POD_IP)
          - --data-parallel-rank
          - $(LWS_WORKER_INDEX)
          - --served-model-name
          - chat
          - --tensor-parallel-size
          - "4"
          - --data-parallel-size
          - "2"
          - --data-parallel-external-lb
          command:
          - vllm
          - serve
          env:
          - name: PORT
            value: "8000"
          - name: VLLM_ENGINE_READY_TIMEOUT_S
            value: "86400"
          - name: POD_IP
            valueFrom:
              fieldRef:
                apiVersion: v1
                fieldPath: status.podIP
          image: vllm/vllm-openai:v0.32.0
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
        annotations:
          infergate.dev/worker-serves: "true"
        labels:
          infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
          infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
          infergate.dev/revision: 01900000-0000-7000-8000-000000000001
          infergate.dev/role: AGGREGATE
          infergate.dev/serves: "true"
      spec:
        automountServiceAccountToken: false
        containers:
        - args:
          - org/m
          - --host
          - 0.0.0.0
          - --port
          - $(PORT)
          - --enable-prompt-tokens-details
          - --data-parallel-size-local
          - "1"
          - --data-parallel-address
          - $(LWS_LEADER_ADDRESS)
          - --data-parallel-rank
          - $(LWS_WORKER_INDEX)
          - --served-model-name
          - chat
          - --tensor-parallel-size
          - "4"
          - --data-parallel-size
          - "2"
          - --data-parallel-external-lb
          command:
          - vllm
          - serve
          env:
          - name: PORT
            value: "8000"
          - name: VLLM_ENGINE_READY_TIMEOUT_S
            value: "86400"
          image: vllm/vllm-openai:v0.32.0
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
  replicas: 1
  startupPolicy: LeaderCreated
