# SGLang with prefill over two nodes and decode over four. Needs LeaderWorkerSet.
metadata: {name: deepseek-apart}
initialRevision:
  model: deepseek-ai/DeepSeek-V3
  modelRuntimeConfig: {runtimeVariantId: sglang}
  clusterConfig: {size: 4}
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 8}]
  prefill:
    clusterConfig: {size: 2}
