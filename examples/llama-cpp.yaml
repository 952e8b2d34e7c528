# A small GGUF model on the CPU. On a local group, llama-server must be on the server's PATH.
metadata: {name: qwen-small}
initialRevision:
  model: Qwen/Qwen3-0.6B-GGUF:Q8_0
  modelRuntimeConfig: {maxModelLen: 8192}
