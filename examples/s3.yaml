# vLLM streams the weights from a bucket. Set the two secrets first, with infergate secret set.
metadata: {name: qwen-s3}
initialRevision:
  model: s3://models/qwen3-8b
  modelRuntimeConfig:
    environ:
      entries:
        - {name: AWS_ACCESS_KEY_ID, secret: s3-key-id}
        - {name: AWS_SECRET_ACCESS_KEY, secret: s3-secret-key}
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 1}]
