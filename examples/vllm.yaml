# vLLM on two GPUs of one node. Tensor parallelism and /dev/shm follow from the slots.
metadata: {name: qwen}
initialRevision:
  model: Qwen/Qwen3-32B
  modelRuntimeConfig:
    maxModelLen: 32768
    inferenceRuntimeConfig: {reasoning-parser: qwen3}
  resourceConfig:
    resourceSlots:
      entries:
        - {resourceType: cuda.device, quantity: 2}
        - {resourceType: mem, quantity: 96g}
