image:
  # Build it from the Dockerfile. It is the simulator's image too.
  repository: infergate
  # The chart's appVersion if empty.
  tag: ""
  pullSecrets: []

# More than one needs PostgreSQL.
replicas: 1

database:
  # A Secret whose key "url" is a postgres:// URL. Without it, state is in SQLite on the volume.
  existingSecret: ""

# The volume for SQLite. It is kept when the release is uninstalled.
persistence:
  size: 10Gi
  # The cluster's default class if null.
  storageClass: null
  existingClaim: ""

keys:
  # A Secret with the keys "admin-key" and "encryption-key", each of 32 characters or more. Without it the
  # chart makes one, and keeps it through upgrades and after an uninstall. Tools that render the chart
  # with no cluster at hand, as Argo CD does, need this set. To change the encryption key, add the old
  # one to the Secret as "previous-encryption-key".
  existingSecret: ""

# The URL by which callers reach the server. The Service's if empty.
publicUrl: ""

# Settings of the resource group "default", as in the configuration file. Its namespace is the release's
# unless one is given. The chart grants rights in that one and in those of "namespaces", which must exist.
resourceGroup: {}
#  namespace: models
#  model-cache: hf-cache
#  node-selector: {pool: gpu}

# Any other settings of the configuration file, further resource-groups among them.
config: {}

rbac:
  create: true
  # Rights for managed components, in the group's namespaces.
  components: false
  # Rights for the pd-orchestrator components, which read the whole cluster. Implies components.
  orchestrators: false
  # The right to list nodes, and pods in all namespaces: for capacity. A group with evict-idle has it anyway.
  nodes: false
  # Namespaces whose LLMInferenceServices a sourceRef may name.
  kserveNamespaces: []

networkPolicy:
  # Lets only Infergate, and other pods that it manages, connect to engines and components.
  enabled: false
  # Further NetworkPolicyPeers to let in, such as a Gateway or Prometheus.
  from: []

service:
  type: ClusterIP
  port: 80
  annotations: {}

# A port that serves /metrics without a key. 0 turns it off.
metricsPort: 0

monitoring:
  # These two need the Prometheus Operator, and the first needs metricsPort.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  # Labels by which your Prometheus selects them, such as release: kube-prometheus-stack.
  labels: {}

# A kubernetes.io/tls Secret, to serve HTTPS with no ingress in front.
tlsSecret: ""

# How long running requests may delay a pod's exit.
shutdownSeconds: 600

resources:
  requests: {cpu: 100m, memory: 256Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
