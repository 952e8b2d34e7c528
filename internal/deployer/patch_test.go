package deployer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/deployer"
	"infergate/internal/spec"
)

func TestAPatchIsMergedIntoTheRenderedPod(t *testing.T) {
	built := build(t, cluster, `
model: org/m
resourceConfig: {machine: h100x4}
modelRuntimeConfig: {environ: {entries: [{name: NODE, value: unknown}]}}
podTemplate:
  metadata: {labels: {team: ml}}
  spec:
    serviceAccountName: reader
    terminationGracePeriodSeconds: 40
    volumes: [{name: shm, hostPath: {path: /dev/shm}}]
    containers:
      - {name: sidecar, image: "proxy:1"}
      - name: main
        resources: {limits: {nvidia.com/gpu: 2}}
        readinessProbe: {exec: {command: [check]}}
        livenessProbe: {httpGet: {path: /live}}
        env:
          - {name: STORE, value: "$(INFERGATE_PREFIX)-mooncake-master:$(PORT) $$(INFERGATE_PREFIX)"}
          - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}`)
	pod, main := built.Templates[0].Pod, mainOf(built)

	assert.Equal(t, "ml", pod.Labels["team"])
	assert.Equal(t, "true", pod.Labels[deployer.LabelServes])
	assert.Nil(t, pod.Spec.AutomountServiceAccountToken)
	assert.Nil(t, pod.Spec.Volumes[0].EmptyDir)
	assert.Len(t, pod.Spec.Containers, 2)
	assert.Contains(t, line(main), "vllm serve org/m")
	assert.EqualValues(t, 20, main.Lifecycle.PreStop.Sleep.Seconds)
	assert.NotContains(t, main.Resources.Requests, corev1.ResourceName("nvidia.com/gpu"), "it would differ from the limit")
	assert.Nil(t, main.ReadinessProbe.HTTPGet)
	assert.JSONEq(t, `{"path":"/live","port":"http"}`, asJSON(t, main.LivenessProbe.HTTPGet))
	assert.JSONEq(t, `[
		{"name":"PORT","value":"8000"},
		{"name":"VLLM_ENGINE_READY_TIMEOUT_S","value":"86400"},
		{"name":"NODE","valueFrom":{"fieldRef":{"fieldPath":"spec.nodeName"}}},
		{"name":"STORE","value":"chat-1a2b3c4d-mooncake-master:$(PORT) $$(INFERGATE_PREFIX)"}]`, asJSON(t, main.Env))
}

func TestAWholeTemplateNeedsNoModel(t *testing.T) {
	built := build(t, cluster, `
clusterConfig: {size: 2}
podTemplate:
  spec:
    containers:
      - image: "mine:1"
        command: [serve]
        ports: [{name: api, containerPort: 9000}, {name: metrics, containerPort: 9001}]
        readinessProbe: {httpGet: {path: /ok, port: api}}`)
	main := mainOf(built)
	assert.Equal(t, "mine:1", built.Image)
	assert.Equal(t, "serve", line(main))
	assert.Equal(t, corev1.ContainerPort{Name: "http", ContainerPort: 9000, Protocol: "TCP"}, main.Ports[0])
	assert.JSONEq(t, `{"path":"/ok","port":"http"}`, asJSON(t, main.ReadinessProbe.HTTPGet))
	assert.Nil(t, main.ReadinessProbe.TCPSocket)

	worker := built.Templates[0].Worker
	assert.Equal(t, "mine:1", worker.Spec.Containers[0].Image)
	assert.Nil(t, worker.Spec.Containers[0].ReadinessProbe)
	assert.NotContains(t, worker.Labels, deployer.LabelServes)
}

func TestWorkersAndPrefillHaveTheirOwnPatches(t *testing.T) {
	built := build(t, cluster, `
model: org/m
clusterConfig: {size: 2}
podTemplate: {spec: {priorityClassName: leader, containers: [{image: "mine:1"}]}}
workerPodTemplate: {spec: {priorityClassName: worker}}
prefill: {podTemplate: {spec: {priorityClassName: prefill}}}`)
	require.Len(t, built.Templates, 2)
	decode, prefill := built.Templates[0], built.Templates[1]
	assert.Equal(t, "leader", decode.Pod.Spec.PriorityClassName)
	assert.Equal(t, "worker", decode.Worker.Spec.PriorityClassName)
	assert.Equal(t, "mine:1", decode.Worker.Spec.Containers[0].Image, "workers run their leader's image")
	assert.Equal(t, "mine:1", prefill.Pod.Spec.Containers[0].Image)
	assert.Equal(t, "prefill", prefill.Pod.Spec.PriorityClassName)
	assert.Equal(t, "prefill", prefill.Worker.Spec.PriorityClassName)
}

func TestAPatchsCommandLosesNoInput(t *testing.T) {
	patch := func(main string) string { return `podTemplate: {spec: {containers: [{` + main + `}]}}` }
	assert.Contains(t, line(mainOf(build(t, cluster, `{model: org/m, `+patch(`command: [/opt/vllm, serve]`)+`}`))), "/opt/vllm serve org/m --host")
	assert.Equal(t, "vllm serve org/other", line(mainOf(build(t, cluster, `{model: org/m, `+gpus("2")+`, `+patch(`args: [org/other]`)+`}`))))

	apart := build(t, cluster, `{`+patch(`image: "a:1", command: [decode]`)+`, prefill: {`+patch(`command: [prefill]`)+`}}`)
	assert.Equal(t, "prefill", line(apart.Templates[1].Pod.Spec.Containers[0]))

	_, err := attempt(input(cluster, read[spec.Revision](t, `{model: org/m, modelRuntimeConfig: {runtimeVariantId: vllm, dtype: half, extraArgs: [a]}, `+
		service(`startCommand: [a]`)+`, `+patch(`command: [b], args: [c]`)+`}`)))
	assertProblems(t, err, map[string]string{
		"modelRuntimeConfig.dtype": "command of your own", "modelRuntimeConfig.extraArgs": "args of the pod template",
		"modelDefinition.models[0].service.startCommand": "command of the pod template",
	})
}

func TestBadPatches(t *testing.T) {
	for patch, want := range map[string]map[string]string{
		`{metadata: {name: x, labels: {infergate.dev/revision: x, openfuyao.com/pdRole: x, a: "b c"}}}`: {
			"podTemplate.metadata":                                "only labels and annotations",
			"podTemplate.metadata.labels[infergate.dev/revision]": "cannot be set",
			"podTemplate.metadata.labels[openfuyao.com/pdRole]":   "cannot be set",
			"podTemplate.metadata.labels[a]":                      "not a valid label",
		},
		`{spec: {nodeSelectr: {a: b}}}`:                                      {"podTemplate.spec.nodeSelectr": `"nodeSelector"`},
		`{spec: {restartPolicy: Never}}`:                                     {"podTemplate.spec.restartPolicy": "Always"},
		`{spec: {containers: [{name: engine, tty: true}]}}`:                  {"podTemplate.spec": `no image for the container "engine"`},
		`{spec: {containers: [{name: main, $patch: delete}]}}`:               {"podTemplate.spec.containers": "must keep"},
		`{spec: {containers: [{name: main}, {image: "a:1"}]}}`:               {"podTemplate.spec.containers[1].name": "lower-case"},
		`{spec: {containers: [{env: [{value: hunter2}]}]}}`:                  {"podTemplate": `lacks its "name"`},
		`{spec: {containers: [{volumeMounts: [{name: v, mountPath: /v}]}]}}`: {"podTemplate.spec.volumes": `lacks "v"`},
	} {
		_, err := attempt(input(cluster, read[spec.Revision](t, `{model: org/m, podTemplate: `+patch+`}`)))
		assertProblems(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
