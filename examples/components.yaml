# A router that knows which engine has which prompt cached. Needs the InferencePool CRD and the role ADMIN.
metadata: {name: qwen-routed}
replicaCount: 2
components:
  - name: hermes-router
  - name: cache-indexer
initialRevision:
  model: Qwen/Qwen3-8B
  modelRuntimeConfig: {publishKvEvents: true}
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 1}]
