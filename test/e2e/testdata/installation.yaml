# One of every kind, with each before what it needs.
kind: Webhook
name: pager
urlSecret: hook
events: [deployment.failed]
---
kind: VirtualModel
name: assistant
projectId: search
sharedWith: [shop]
targets:
  - {deploymentId: chat, weight: 3}
  - {providerId: outside, model: big, tier: 1, price: {input: 0.25, output: 2}}
---
metadata: {name: chat, projectId: search, tags: ["1.10", "no", "검색"]}
networkAccess: {basicAuth: {username: web, passwordSecret: token}}
price: {input: 0.1, output: 0.4, cachedInput: 0.01}
options: {maxConcurrency: 4, capture: {sampleRate: 0.5}}
defaultDeploymentStrategy: {type: ROLLING, guard: {maxErrorRate: 0.05}}
initialRevision:
  revisionPresetId: quick
  modelRuntimeConfig:
    environ:
      entries:
        - {name: GREETING, value: "<b>two\nlines</b>"}
        - {name: TOKEN, secret: token}
---
metadata: {name: chat, projectId: shop}
replicaCount: 0
defaultDeploymentStrategy: {type: CANARY, canary: {steps: [{trafficRatio: 0.1, holdSeconds: 60}, {trafficRatio: 0.5}]}}
initialRevision:
  modelMountConfig: {vfolderId: weights}
  modelRuntimeConfig: {runtimeVariantId: simulator}
---
metadata: {name: Org/Chat}
scaling: {maxReplicas: 2, idleSeconds: 600}
initialRevision: {modelRuntimeConfig: {runtimeVariantId: simulator}}
---
metadata: {name: org-chat}
replicaCount: 0
---
kind: Provider
name: outside
projectId: search
baseUrl: http://127.0.0.1:1/v1
apiKeySecret: outside-key
apiKeyHeader: x-api-key
---
- {kind: Folder, name: weights, projectId: shop, uri: "file:///tmp"}
- {kind: Folder, name: weights, projectId: search, uri: "hf://org/model"}
---
kind: Preset
name: quick
description: A simulator with no delay
revision: {modelRuntimeConfig: {runtimeVariantId: simulator, extraArgs: [--token-delay=0]}}
---
- {kind: Project, name: search, budget: {period: MONTH, maxCost: 500.50}}
- {kind: Project, name: shop, domainName: retail, quota: {entries: [{resourceType: cuda.device, quantity: 4}]}}
