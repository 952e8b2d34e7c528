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
        openfuyao.com/engine: ollama
        openfuyao.com/pdRole: aggregate
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - pull
        - qwen3:8b
        - registry.ollama.ai/library/qwen3/8b
        command:
        - /bin/sh
        - -c
        - |
          # Serves one model with Ollama. Arguments: PROGRAM import FILE, or PROGRAM pull NAME MANIFEST [FLAG].
          set -u
          ollama=$$1 action=$$2 source=$$3
          command -v "$$ollama" >/dev/null || { echo "$$ollama: not found"; exit 127; }

          # Weights are shared, but each replica has its own list of models, so that its health check is about itself.
          shared=$${OLLAMA_MODELS:-$$HOME/.ollama/models}
          own=$$(mktemp -d) && mkdir -p "$$shared/blobs" && ln -s "$$shared/blobs" "$$own/blobs" || exit
          export OLLAMA_MODELS="$$own"
          server='' reporter=''
          trap 'kill $$server $$reporter 2>/dev/null; wait; rm -rf "$$own"' EXIT
          trap 'exit 143' INT TERM

          # Ollama's commands draw progress bars, which would flood the log.
          attempt() { "$$ollama" "$$@" </dev/null >"$$own/output" 2>&1 & wait $$!; }
          fail() { grep -ao 'Error: .*' "$$own/output"; exit 1; }
          copy() { mkdir -p "$${2%/*}" && cp "$$1" "$$2"; }

          echo "ollama: starting"
          "$$ollama" serve & server=$$!
          until attempt list; do
            kill -0 $$server 2>/dev/null || exit 1
            sleep 0.1
          done

          if [ "$$action" = import ]; then
            [ -f "$$source" ] || { echo "ollama: there is no file $$source"; exit 1; }
            echo "ollama: importing $$source"
            ln -s "$$source" "$$own/model.gguf" && echo "FROM ./model.gguf" >"$$own/Modelfile" || exit
            source=imported
            attempt create $$source -f "$$own/Modelfile" || fail
          elif [ -f "$$shared/manifests/$$4" ]; then
            copy "$$shared/manifests/$$4" "$$own/manifests/$$4" || exit
          else
            echo "ollama: pulling $$source"
            while sleep 2; do
              tail -c 2000 "$$own/output" | grep -aoE '[0-9.]+ [KMG]B/ *[0-9.]+ [KMG]B' | tail -n 1 | sed 's/^/ollama: pulled /'
            done & reporter=$$!
            attempt pull $${5:-} "$$source" || fail
            kill $$reporter && reporter=''
            copy "$$own/manifests/$$4" "$$shared/manifests/$$4"
          fi

          # An empty prompt only loads a model. One for embeddings needs a word.
          echo "ollama: loading $$source"
          attempt run "$$source" "" || attempt run "$$source" hello || fail
          attempt cp "$$source" ollama || fail
          wait $$server
        - sh
        - ollama
        env:
        - name: PORT
          value: "11434"
        - name: OLLAMA_HOST
          value: 0.0.0.0:$(PORT)
        - name: OLLAMA_KEEP_ALIVE
          value: "-1"
        - name: OLLAMA_NO_CLOUD
          value: "1"
        - name: OLLAMA_NOPRUNE
          value: "1"
        - name: OLLAMA_CONTEXT_LENGTH
          value: "8192"
        image: ollama/ollama:0.24.0
        lifecycle:
          preStop:
            sleep:
              seconds: 120
        livenessProbe:
          failureThreshold: 10
          httpGet:
            path: /v1/models/ollama
            port: http
          initialDelaySeconds: 60
          periodSeconds: 10
          terminationGracePeriodSeconds: 10
          timeoutSeconds: 15
        name: main
        ports:
        - containerPort: 11434
          name: http
          protocol: TCP
        readinessProbe:
          failureThreshold: 2
          httpGet:
            path: /v1/models/ollama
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
            path: /v1/models/ollama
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
