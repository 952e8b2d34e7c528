# What no field says goes in a patch over the rendered pod. Needs Kubernetes and the role ADMIN.
metadata: {name: qwen-patched}
initialRevision:
  model: Qwen/Qwen3-8B
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 1}]
  podTemplate:
    metadata:
      labels: {team: search}
    spec:
      containers:
        - securityContext:
            capabilities: {add: [IPC_LOCK]}
