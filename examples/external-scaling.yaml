# An HPA or KEDA sets the count of the Deployment <prefix>-engine, which keeps its name. Needs Kubernetes.
metadata: {name: qwen-hpa}
replicaCount: 2
scaling: {external: true}
initialRevision:
  model: Qwen/Qwen3-8B
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 1}]
