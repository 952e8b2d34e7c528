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
        openfuyao.com/engine: custom
        openfuyao.com/pdRole: aggregate
    spec:
      automountServiceAccountToken: false
      containers:
      - command:
        - /bin/sh
        - -c
        - |-
          (exec 'pip' 'install' '-r' '/models/requirements.txt') || { status=$$?; echo 'pre-start action 1 (run_command) failed' >&2; exit $$status; }
          exec "$$@"
        - sh
        - python
        - /models/serve.py
        - --weights
        - /models
        - --port
        - $(PORT)
        env:
        - name: PORT
          value: "9000"
        - name: HOST
          value: 0.0.0.0
        - name: MODEL_PATH
          value: /models
        image: python:3.13
        lifecycle:
          preStop:
            sleep:
              seconds: 120
        livenessProbe:
          failureThreshold: 5
          httpGet:
            path: /ready
            port: http
          initialDelaySeconds: 60
          periodSeconds: 10
          terminationGracePeriodSeconds: 10
          timeoutSeconds: 15
        name: main
        ports:
        - containerPort: 9000
          name: http
          protocol: TCP
        readinessProbe:
          failureThreshold: 2
          httpGet:
            path: /ready
            port: http
          periodSeconds: 10
          timeoutSeconds: 15
        resources: {}
        startupProbe:
          failureThreshold: 86400
          httpGet:
            path: /ready
            port: http
          periodSeconds: 1
          timeoutSeconds: 15
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /models
          name: files-0
          readOnly: true
          subPath: qwen
        - mountPath: /mnt/scratch
          name: files-0
          subPath: scratch
      enableServiceLinks: false
      terminationGracePeriodSeconds: 150
      volumes:
      - name: files-0
        persistentVolumeClaim:
          claimName: store
