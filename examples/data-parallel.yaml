# Sixteen data-parallel ranks that share their experts, eight on each node. Needs LeaderWorkerSet.
metadata: {name: deepseek}
initialRevision:
  model: deepseek-ai/DeepSeek-V3
  modelRuntimeConfig:
    dataParallelSize: 16
    dataParallelSizeLocal: 8
    inferenceRuntimeConfig: {enable-expert-parallel: true}
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 8}]
