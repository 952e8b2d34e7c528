apiVersion: v1
data:
  hub.08d33503ee27d4c1: ""
kind: Secret
metadata:
  labels:
    infergate.dev/deployment: 01900000-0000-7000-8000-00001a2b3c4d
    infergate.dev/installation: 01900000-0000-7000-8000-00000000000a
  name: chat-1a2b3c4d-secrets
  namespace: models
type: Opaque
---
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
        - Qwen/Qwen3-8B
        - --revision
        - main
        - --host
        - 0.0.0.0
        - --port
        - $(PORT)
        - --enable-prompt-tokens-details
        - --enable-lora
        - --lora-modules
        - sql=org/sql-lora
        - legal=/adapters/1
        - --max-loras
        - "2"
        - --served-model-name
        - chat
        - --tensor-parallel-size
        - "4"
        - --max-model-len
        - "8192"
        - --gpu-memory-utilization
        - "0.9"
        - --enforce-eager
        - --max-num-seqs
        - "64"
        - --chat-template
        - '{{ messages }} costs $$5'
        command:
        - python3
        - -c
        - |
          """Run a vLLM command with the --max-lora-rank that its adapters need."""

          import glob
          import json
          import os
          import sys
          import urllib.request


          def rank(adapter: str) -> int:
              home = os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
              cached = f"{os.environ.get('HF_HUB_CACHE', f'{home}/hub')}/models--{adapter.replace('/', '--')}/snapshots"
              folders = [adapter] if os.path.isdir(adapter) else glob.glob(f"{glob.escape(cached)}/*")
              if folders:
                  with open(f"{max(folders, key=os.path.getmtime)}/adapter_config.json", "rb") as file:
                      config = json.load(file)
              else:
                  hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
                  request = urllib.request.Request(f"{hub}/{adapter}/resolve/main/adapter_config.json")
                  if token := os.environ.get("HF_TOKEN"):
                      request.add_unredirected_header("Authorization", f"Bearer {token}")
                  config = json.load(urllib.request.urlopen(request, timeout=30))
              return int(max([config["r"], *(config.get("rank_pattern") or {}).values()]))


          highest, command = 0, sys.argv[2:]
          for adapter in json.loads(sys.argv[1]):
              try:
                  highest = max(highest, rank(adapter))
              except Exception as error:  # vLLM may find the adapter all the same, or will say why not
                  print(f"cannot read the rank of {adapter}: {error}", flush=True)
          if highest > 16:
              command += ["--max-lora-rank", str(next((n for n in (32, 64, 128, 256, 320) if n >= highest), 512))]
          try:
              os.execvp(command[0], command)
          except FileNotFoundError:
              print(f"{command[0]}: not found", flush=True)
              sys.exit(127)
        - '["org/sql-lora","/adapters/1"]'
        - vllm
        - serve
        env:
        - name: PORT
          value: "8000"
        - name: HF_TOKEN
          valueFrom:
            secretKeyRef:
              key: hub.08d33503ee27d4c1
              name: chat-1a2b3c4d-secrets
        - name: VLLM_ENGINE_READY_TIMEOUT_S
          value: "86400"
        - name: VLLM_LOGGING_LEVEL
          value: DEBUG
        image: vllm/vllm-openai:v0.32.0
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
        - mountPath: /adapters/1
          name: files-0
          readOnly: true
          subPath: legal
        - mountPath: /dev/shm
          name: shm
      enableServiceLinks: false
      nodeSelector:
        capacity: spot
        gpu: h100
      terminationGracePeriodSeconds: 150
      tolerations:
      - key: spot
        operator: Exists
      volumes:
      - name: files-0
        persistentVolumeClaim:
          claimName: store
          readOnly: true
      - emptyDir:
          medium: Memory
          sizeLimit: 16Gi
        name: shm
