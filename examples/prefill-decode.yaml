# Two prefill replicas of one GPU feed a decode replica of two. Needs Kubernetes.
metadata: {name: qwen-apart}
replicaCount: 1
prefillReplicaCount: 2
initialRevision:
  model: Qwen/Qwen3-8B
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 2}]
  prefill:
    resourceConfig:
      resourceSlots:
        entries: [{resourceType: cuda.device, quantity: 1}]
