# Prefill and decode apart, simulated. Runs on any group.
metadata: {name: demo-apart}
replicaCount: 2
prefillReplicaCount: 1
initialRevision:
  modelRuntimeConfig: {runtimeVariantId: simulator}
  prefill:
    modelRuntimeConfig:
      inferenceRuntimeConfig: {prompt-token-delay: 1ms}
