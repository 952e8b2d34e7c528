# Two simulated replicas: no model and no GPU. Runs on any group.
metadata: {name: demo}
replicaCount: 2
initialRevision:
  modelRuntimeConfig:
    runtimeVariantId: simulator
    inferenceRuntimeConfig: {token-delay: 20ms}
