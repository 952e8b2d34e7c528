# One replica over two nodes of eight GPUs. Needs LeaderWorkerSet.
metadata: {name: qwen-large}
initialRevision:
  model: Qwen/Qwen3-235B-A22B
  clusterConfig: {size: 2}
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 8}]
