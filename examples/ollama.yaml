# A model of Ollama's library. It runs on the CPU without the slot.
metadata: {name: qwen-ollama}
initialRevision:
  model: ollama://qwen3:8b
  modelRuntimeConfig:
    maxModelLen: 8192
    environ:
      entries: [{name: OLLAMA_NUM_PARALLEL, value: "4"}]
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 1}]
