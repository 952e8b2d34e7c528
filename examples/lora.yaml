# A model and two adapters from a PersistentVolumeClaim. Requests name "tuned", "tuned:sql" or "tuned:legal".
metadata: {name: tuned}
initialRevision:
  model: pvc://models/qwen3-8b
  modelRuntimeConfig:
    loraAdapters:
      - {name: sql, model: "pvc://models/adapters/sql"}
      - {name: legal, model: "pvc://models/adapters/legal"}
  resourceConfig:
    resourceSlots:
      entries: [{resourceType: cuda.device, quantity: 1}]
