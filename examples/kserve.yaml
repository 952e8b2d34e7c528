# KServe runs the engines; Infergate routes to them and runs Mooncake beside them. Needs the role ADMIN.
metadata: {name: qwen-kserve}
sourceRef: {name: qwen}
components:
  - name: mooncake
