package deployer_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/spec"
)

const (
	commit = "0123456789012345678901234567890123456789"
	pinned = "model: org/m, modelVersion: '" + commit + "'"
)

func gpus(n string) string {
	return "resourceConfig: {resourceSlots: {entries: [{resourceType: cuda.device, quantity: " + n + "}]}}"
}

func service(fields string) string {
	return "modelDefinition: {models: [{service: {" + fields + "}}]}"
}

func TestTheEngineFollowsFromTheRevision(t *testing.T) {
	for revision, want := range map[string]string{
		`model: org/m`:                                                   "vllm",
		`model: /m/tiny.GGUF`:                                            "llama.cpp",
		`model: org/m-GGUF`:                                              "llama.cpp",
		`model: "org/m:Q4_K_M"`:                                          "llama.cpp",
		`modelMountConfig: {vfolderId: gguf}`:                            "llama.cpp",
		`image: {reference: "a:1"}`:                                      "custom",
		`{model: org/m, image: {reference: "a:1"}}`:                      "vllm",
		`podTemplate: {spec: {containers: [{image: "a:1"}]}}`:            "custom",
		`{model: org/m, modelRuntimeConfig: {runtimeVariantId: SGLang}}`: "sglang",
		`modelRuntimeConfig: {runtimeVariantId: ` + engine.Simulator.ID.String() + `}`:    "simulator",
		`{model: org/m, image: {reference: "a:1"}, ` + service("startCommand: [x]") + `}`: "custom",
	} {
		assert.Equal(t, want, build(t, cluster, revision).Engine, revision)
	}
}

func TestLocalCommands(t *testing.T) {
	const listen = " --host 127.0.0.1 --port $(PORT)"
	for revision, want := range map[string]string{
		`modelRuntimeConfig: {runtimeVariantId: simulator}`: "infergate simulate" + listen + " --served-model-name chat",
		`model: /abs/tiny.gguf`:                             "llama-server --model /abs/tiny.gguf" + listen + " --metrics --alias chat",
		`model: "hf://org/m/q4.gguf"`:                       "llama-server --hf-repo org/m --hf-file q4.gguf" + listen + " --metrics --alias chat",
		`{model: "org/m:Q4_0", modelRuntimeConfig: {inferenceRuntimeConfig: {metrics: false, t: 1, -ngl: 0, a_b: [x, 1.50], j: {k: "<"}}}}`: "llama-server --hf-repo org/m:Q4_0" +
			listen + ` --alias chat -ngl 0 --a-b x 1.5 -j {"k":"<"} -t 1`,
		`{modelMountConfig: {vfolderId: host}, modelDefinition: {models: [{modelPath: /models/v2, service: {startCommand: [run, "{model_path}", "{port}"]}}]}}`: "run /data/sentiment/v2 $(PORT)",
	} {
		built := build(t, laptop, revision)
		main := mainOf(built)
		assert.Equal(t, want, line(main))
		assert.Empty(t, main.Image)
		assert.Empty(t, built.Templates[0].Pod.Spec.Volumes)
		assert.Zero(t, main.Ports[0].ContainerPort, "the platform picks the port")
	}
}

func TestWhereAPodFindsItsModel(t *testing.T) {
	for _, c := range []struct{ revision, path, mount, source string }{
		{`model: /data/qwen`, "/models", "/models ", `"hostPath":{"path":"/data/qwen","type":"Directory"}`},
		{`model: /data/a.gguf`, "/models/a.gguf", "/models/a.gguf ", `"hostPath":{"path":"/data/a.gguf","type":"File"}`},
		{`model: /data/a-00001-of-00002.gguf`, "/models/a-00001-of-00002.gguf", "/models ", `"path":"/data"`},
		{`model: "pvc://c/x/a.gguf"`, "/models/a.gguf", "/models x", `"claimName":"c","readOnly":true`},
		{`{model: "oci://a/b:1//m", modelMountConfig: {mountDestination: /w/}}`, "/w/m", "/w ", `"reference":"a/b:1"`},
		{`{modelMountConfig: {vfolderId: weights}, modelDefinition: {models: [{modelPath: q4.gguf}]}}`, "/models/q4.gguf", "/models qwen", `"claimName":"store"`},
	} {
		built := build(t, cluster, c.revision)
		mount := mainOf(built).VolumeMounts[0]
		assert.Contains(t, mainOf(built).Args, c.path, c.revision)
		assert.Equal(t, c.mount, mount.MountPath+" "+mount.SubPath, c.revision)
		assert.True(t, mount.ReadOnly)
		assert.Contains(t, asJSON(t, built.Templates[0].Pod.Spec.Volumes), c.source)
	}
}

func TestTheGroupsSettingsReachThePod(t *testing.T) {
	group := cluster
	group.ModelCache, group.SimulatorImage, group.ImagePullSecrets = "cache", "mirror/infergate:dev", []string{"mirror"}
	group.NodeSelector, group.Tolerations = map[string]string{"pool": "ai", "gpu": "any"}, []config.Toleration{{Key: "ai", Operator: "Exists"}}
	in := input(group, read[spec.Revision](t, `{model: org/m-GGUF, resourceConfig: {machine: h100x4}}`))
	in.Project = revisionID
	pod := mustBuild(t, in).Templates[0].Pod.Spec

	assert.Equal(t, map[string]string{"pool": "ai", "gpu": "h100"}, pod.NodeSelector)
	assert.Len(t, pod.Tolerations, 1)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "mirror"}}, pod.ImagePullSecrets)
	assert.Contains(t, pod.Containers[0].Image, "server-cuda")
	assert.Contains(t, pod.Containers[0].Env, corev1.EnvVar{Name: "LLAMA_CACHE", Value: "/var/cache/models/llama.cpp"})
	assert.Equal(t, corev1.VolumeMount{Name: "files-0", MountPath: "/var/cache/models", SubPath: revisionID.String()}, pod.Containers[0].VolumeMounts[0])

	simulator := build(t, group, `modelRuntimeConfig: {runtimeVariantId: simulator}`)
	assert.Equal(t, "mirror/infergate:dev", simulator.Image)
	assert.Empty(t, simulator.Warnings)
}

func TestSharedMemory(t *testing.T) {
	const slots = `resourceSlots: {entries: [{resourceType: cuda.device, quantity: 2}, {resourceType: mem, quantity: 8g}]}`
	for revision, want := range map[string]string{
		`{image: {reference: "a:1"}, ` + gpus("2") + `}`:                                                         "16Gi",
		`{model: org/m, resourceConfig: {` + slots + `}}`:                                                        "4Gi",
		`{model: org/m, resourceConfig: {` + slots + `, resourceOpts: {entries: [{name: shmem, value: 512m}]}}}`: "512Mi",
	} {
		built := build(t, cluster, revision)
		dir := built.Templates[0].Pod.Spec.Volumes[0].EmptyDir
		assert.Equal(t, corev1.StorageMediumMemory, dir.Medium)
		assert.Equal(t, want, dir.SizeLimit.String())
		assert.Equal(t, "/dev/shm", mainOf(built).VolumeMounts[0].MountPath)
	}
}

func TestASlowLoadIsLeftAloneAndAFastOneServesAtOnce(t *testing.T) {
	main := mainOf(build(t, cluster, `{model: org/m, `+service("healthCheck: {interval: 0.2, maxRetries: 1, initialDelay: 600}")+`}`))
	assert.GreaterOrEqual(t, main.StartupProbe.PeriodSeconds*main.StartupProbe.FailureThreshold, int32(spec.MaxTimeoutSeconds))
	assert.EqualValues(t, 1, main.StartupProbe.PeriodSeconds)
	assert.Zero(t, main.StartupProbe.InitialDelaySeconds+main.ReadinessProbe.InitialDelaySeconds)
	assert.EqualValues(t, 600, main.LivenessProbe.InitialDelaySeconds)
	assert.EqualValues(t, 1, main.LivenessProbe.PeriodSeconds)
}

func TestParallelismUsesEveryDeviceUnlessGiven(t *testing.T) {
	for _, c := range []struct{ runtime, rest, want string }{
		{``, gpus("1"), ""},
		{``, gpus("4"), "--tensor-parallel-size 4"},
		{``, gpus("4") + ", clusterConfig: {size: 2}", "--tensor-parallel-size 4 --pipeline-parallel-size 2"},
		{`runtimeVariantId: sglang`, gpus("4") + ", clusterConfig: {size: 2}", "--tp-size 8"},
		{`pipelineParallelSize: 4`, gpus("4"), "--pipeline-parallel-size 4"},
		{`extraArgs: [-dp, "4"]`, gpus("4"), "-dp 4"},
		{`extraArgs: [--tensor_parallel_size=4]`, gpus("4"), "--tensor_parallel_size=4"},
		{`inferenceRuntimeConfig: {data_parallel_size: 4}`, gpus("4"), "--data-parallel-size 4"},
		{`runtimeVariantId: sglang, extraArgs: [--tp, "4", --dp, "4", --enable-dp-attention]`, gpus("4"), "--tp 4 --dp 4 --enable-dp-attention"},
	} {
		built := build(t, cluster, "{"+pinned+", modelRuntimeConfig: {"+c.runtime+"}, "+c.rest+"}")
		_, got, _ := strings.Cut(line(mainOf(built)), "--served-model-name chat")
		assert.Equal(t, c.want, strings.TrimSpace(got), c.runtime)
		assert.Empty(t, built.Warnings, c.runtime)
		assert.Equal(t, int(built.Slots[0].Quantity.IntPart())*built.ClusterSize, built.Templates[0].Devices())
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	const runtime, at = "modelRuntimeConfig.", "modelDefinition.models[0].service."
	type want = map[string]string
	for _, c := range []struct {
		group    config.Group
		revision string
		want     want
	}{
		{cluster, `{}`, want{"model": "is missing"}},
		{cluster, `modelRuntimeConfig: {runtimeVariantId: vlm}`, want{runtime + "runtimeVariantId": `"vllm"`}},
		{cluster, `{model: org/m-GGUF, modelVersion: v, clusterConfig: {size: 2}, prefill: {}, modelRuntimeConfig: {dtype: half, enableWeightReload: true}}`, want{
			"modelVersion": "not supported by llama.cpp", "clusterConfig.size": "not supported", "prefill": "not supported",
			runtime + "dtype": "not an option of llama.cpp", runtime + "enableWeightReload": "not supported",
		}},
		{cluster, `{model: /m, modelVersion: v, image: {variant: tpu}, resourceConfig: {machine: big}}`, want{
			"modelVersion": "only a Hugging Face model", "image.variant": `"rocm"`, "resourceConfig.machine": `"h100x4"`,
		}},
		{cluster, `{model: org/m, resourceConfig: {resourceSlots: {entries: [{resourceType: tpu.device, quantity: 1}]}}}`, want{"image": "tpu.device"}},
		{cluster, `{model: org/m, resourceConfig: {machine: h100x4, resourceSlots: {entries: [{resourceType: rocm.device, quantity: 1}]}, resourceOpts: {entries: [{name: shmem, value: 1t}]}}}`, want{
			"resourceConfig.resourceSlots": "one kind", "resourceConfig.resourceOpts.entries[shmem]": "256Gi",
		}},
		{cluster, `{model: org/m, modelRuntimeConfig: {maxModelLen: 1, inferenceRuntimeConfig: {max_model_len: 2}, extraArgs: [a, --served-model-name, --port=1]}}`, want{
			runtime + "inferenceRuntimeConfig.max-model-len": "maxModelLen", runtime + "extraArgs[1]": "servedModelName", runtime + "extraArgs[2]": "service.port",
		}},
		{cluster, `{model: org/m, modelRuntimeConfig: {hfTokenSecret: s, environ: {entries: [{name: PORT, value: "1"}, {name: HF_TOKEN, secret: t}]}}}`, want{
			runtime + "environ.entries[PORT]": "service.port", runtime + "environ.entries[HF_TOKEN]": "hfTokenSecret",
		}},
		{cluster, `{model: org/m, modelRuntimeConfig: {runtimeVariantId: sglang, servedModelName: "a:b"}}`, want{runtime + "servedModelName": `"a_b"`}},
		{cluster, `{model: org/m, modelRuntimeConfig: {runtimeVariantId: tgi, servedModelName: a, dtype: auto}}`, want{
			runtime + "servedModelName": "not an option of tgi", runtime + "dtype": "bfloat16",
		}},
		{cluster, `{modelRuntimeConfig: {runtimeVariantId: nim, extraArgs: [x]}}`, want{"image": "is missing", runtime + "extraArgs": "NIM_PASSTHROUGH_ARGS"}},
		{cluster, `{image: {reference: "a:1"}, modelRuntimeConfig: {maxModelLen: 1}, ` +
			service(`args: ["{model_path}"], shell: sh, preStartActions: [{action: log, args: {message: m}}], healthCheck: {path: /, expectedStatusCode: 401}`) + `}`, want{
			runtime + "maxModelLen": "command of your own", at + "args[0]": "no model", at + "shell": "only commands",
			at + "preStartActions": "give startCommand", at + "healthCheck.expectedStatusCode": "200 to 399",
		}},
		{cluster, `{model: org/m, modelMountConfig: {mountDestination: /w}, extraMounts: [{vfolderId: weights, mountPerm: READ_WRITE}, {vfolderId: hub},
		  {vfolderId: host, mountDestination: /mnt/weights/}, {vfolderId: gone}, {vfolderId: scratch, subPath: link}]}`, want{
			"extraMounts[4].subPath":            "a link could lead out",
			"modelMountConfig.mountDestination": "nothing is mounted", "extraMounts[0].mountPerm": "READ_ONLY", "extraMounts[1].vfolderId": "cannot be mounted",
			"extraMounts[2].mountDestination": "second mount", "extraMounts[3].vfolderId": "no such folder",
		}},
		{cluster, `{model: org/m, clusterConfig: {mode: MULTI_NODE}, workerPodTemplate: {spec: {}}}`, want{"clusterConfig.size": "at least 2", "workerPodTemplate": "no workers"}},
		{cluster, `{model: org/m, modelRuntimeConfig: {dataParallelSize: 4, dataParallelSizeLocal: 3}}`, want{runtime + "dataParallelSizeLocal": "must divide"}},
		{cluster, `{model: org/m, clusterConfig: {size: 3}, modelRuntimeConfig: {tensorParallelSize: 8}}`, want{"clusterConfig.size": "must divide"}},
		{cluster, `{model: org/m, prefill: {modelRuntimeConfig: {runtimeVariantId: sglang, servedModelName: p}, resourceConfig: {machine: big, resourceGroup: {name: g}}}}`, want{
			"prefill." + runtime + "runtimeVariantId": "the same", "prefill." + runtime + "servedModelName": "the same",
			"prefill.resourceConfig.resourceGroup": "the same", "prefill.resourceConfig.machine": `is "big"`,
		}},
		{laptop, `{model: "pvc://c", image: {variant: cpu}, clusterConfig: {size: 2}, podTemplate: {spec: {}}, extraMounts: [{vfolderId: host}],
		  resourceConfig: {spot: true, resourceSlots: {entries: [{resourceType: rdma/hca, quantity: 1}]}}}`, want{
			"model": "Kubernetes group", "image": "Kubernetes group", "clusterConfig.size": "Kubernetes group", "podTemplate": "Kubernetes group",
			"extraMounts[0]": "Kubernetes group", "resourceConfig.spot": "no spot", "resourceConfig.resourceSlots.entries[rdma/hca]": "Kubernetes group",
		}},
		{laptop, `{model: org/m, prefill: {}}`, want{"prefill": "Kubernetes group"}},
		{laptop, `modelRuntimeConfig: {runtimeVariantId: custom}`, want{at + "startCommand": "is missing"}},
	} {
		revision := strings.ReplaceAll(c.revision, "\t", " ")
		_, err := attempt(input(c.group, read[spec.Revision](t, revision)))
		t.Run(revision[:min(len(revision), 40)], func(t *testing.T) { assertProblems(t, err, c.want) })
	}
}

func TestWarnings(t *testing.T) {
	environ := func(name, value string) string {
		return `{model: /m.gguf, modelRuntimeConfig: {environ: {entries: [{name: ` + name + `, value: "` + value + `"}]}}}`
	}
	gpu := "{" + pinned + ", " + gpus("2") + ", "
	for revision, want := range map[string][]string{
		gpu + "}":          nil,
		"{" + pinned + "}": {"NO_GPU!"},
		"{" + pinned + ", image: {variant: cpu}}":            nil,
		"{" + pinned + ", image: {reference: my/vllm}}":      {"NO_GPU", "IMAGE_NOT_PINNED"},
		gpu + "image: {variant: rocm}}":                      {"IMAGE_MISMATCH!"},
		gpu + "modelRuntimeConfig: {tensorParallelSize: 1}}": {"PARALLELISM_MISMATCH"},
		gpu + "modelRuntimeConfig: {tensorParallelSize: 4}}": {"PARALLELISM_MISMATCH!"},
		gpu + "prefill: {" + gpus("0") + "}}":                {"NO_GPU!"},

		gpu + "modelRuntimeConfig: {inferenceRuntimeConfig: {trust_remote_code: true}}}":            {"REMOTE_CODE"},
		gpu + "modelRuntimeConfig: {inferenceRuntimeConfig: {trust_remote_code: false}}}":           nil,
		"{model: org/m, " + gpus("1") + ", modelRuntimeConfig: {extraArgs: [--trust-remote-code]}}": {"MODEL_NOT_PINNED", "REMOTE_CODE!"},
		gpu + "modelRuntimeConfig: {dtype: half, extraArgs: [--dtype, auto]}}":                      {"OPTION_OVERRIDDEN"},
		gpu + "modelRuntimeConfig: {extraArgs: [--api-key, k]}}":                                    {"ENGINE_API_KEY!"},

		gpu + "modelDefinition: {models: [{metadata: {minResource: {cuda.device: 4, mem: 1t}}}]}}": {"BELOW_MIN_RESOURCE"},

		environ("HF_TOKEN", "abcdef"):                 {"SECRET_IN_VARIABLE"},
		environ("DB", "postgres://me:abcdef@db/x"):    {"SECRET_IN_VARIABLE"},
		environ("MAX_TOKENS", "100000"):               nil,
		environ("TOKENIZERS_PARALLELISM", "abcdef"):   nil,
		environ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"): nil,
	} {
		built := build(t, cluster, revision)
		assert.Equal(t, want, codes(built.Warnings), revision)
		assert.NotContains(t, asJSON(t, built.Warnings), "abcdef")
	}
	local := build(t, laptop, `{model: /data/m, resourceConfig: {resourceSlots: {entries: [{resourceType: cpu, quantity: 1}]}}, `+
		service("startCommand: [python, /models/serve.py]")+`}`)
	assert.Equal(t, []string{"LIMITS_NOT_ENFORCED", "PATH_NOT_MOUNTED"}, codes(local.Warnings))
}

func TestSecretsReachPodsOnlyByReference(t *testing.T) {
	in := input(cluster, read[spec.Revision](t, `
model: org/m
modelRuntimeConfig: {hfTokenSecret: 허브/토큰, includeCredentials: true, environ: {entries: [{name: A, secret: db}, {name: B, value: plain-text}]}}
prefill: {modelRuntimeConfig: {environ: {entries: [{name: C, secret: db}, {name: D, secret: DB}]}}}`))
	built := mustBuild(t, in)
	assert.Equal(t, []string{"DB", "db", "허브/토큰"}, built.Secrets)
	assert.True(t, built.Credentials)
	assert.Contains(t, mainOf(built).Env, corev1.EnvVar{Name: "INFERGATE_URL", Value: "http://infergate.test"})

	d := desired(in, built)
	d.Secrets = map[string]string{deployer.CredentialKey: "hunter2"}
	for _, name := range built.Secrets {
		assert.Empty(t, validation.IsConfigMapKey(deployer.SecretKey(name)))
		d.Secrets[deployer.SecretKey(name)] = "hunter2"
	}
	assert.Len(t, built.Templates[1].SecretKeys(in.Owner), len(d.Secrets))
	const encoded = "aHVudGVyMg=="
	assert.Equal(t, 4, strings.Count(asJSON(t, objectsOf(t, d)), encoded))

	manifests, err := deployer.Manifests(d)
	require.NoError(t, err)
	assert.NotContains(t, manifests, encoded)
	assert.Contains(t, manifests, "plain-text")
	redacted, err := deployer.RedactManifests(manifests)
	require.NoError(t, err)
	assert.NotContains(t, redacted, "plain-text")
	assert.Equal(t, strings.Count(manifests, "\n"), strings.Count(redacted, "\n"), "nothing else is lost")
}

func TestNamesAlwaysFitAndNeverCollide(t *testing.T) {
	long := strings.Repeat("x", 255)
	seen := map[string]bool{}
	for _, name := range []string{"Qwen2.5-7B", "org/m", "7b", "a.b", "a-b", "모델", "-a:b,", "abcdefghijklmn-p", long + "1", long + "2"} {
		id := uuid.Must(uuid.NewV7())
		in := input(cluster, read[spec.Revision](t, `{model: org/m, clusterConfig: {size: 2}, prefill: {}, modelRuntimeConfig: {hfTokenSecret: s}}`))
		in.DeploymentName, in.Number, in.Owner.Prefix, in.Owner.Namespace = name, 1<<31-1, deployer.Prefix(name, id), strings.Repeat("n", 63)
		d := desired(in, mustBuild(t, in))
		d.Components, d.Gateway, d.Secrets = everyComponent(), "g", map[string]string{"k": "v"}
		for key, o := range objectsOf(t, d) {
			assert.False(t, seen[key], key)
			seen[key] = true
			assert.Empty(t, validation.IsDNS1123Subdomain(o.GetName()), key)
			switch o.GetKind() {
			case "LeaderWorkerSet":
				assert.LessOrEqual(t, len(o.GetName()), 51-len("999")+1, key)
				fallthrough
			case "Service", "Deployment", "DaemonSet":
				assert.Empty(t, validation.IsDNS1035Label(o.GetName()), key)
			}
		}
		for _, w := range d.Workloads {
			for _, label := range w.Pod.Labels {
				assert.Empty(t, validation.IsValidLabelValue(label))
			}
		}
	}
}

func TestAnExternalWorkloadIsStableAndHasNoCount(t *testing.T) {
	render := func(number int, id uuid.UUID) map[string]any {
		in := input(cluster, read[spec.Revision](t, `model: org/m`))
		in.External, in.Number = true, number
		d := desired(in, mustBuild(t, in))
		d.Workloads[0].Revision = id
		return objectsOf(t, d)["Deployment/chat-1a2b3c4d-engine"].Object["spec"].(map[string]any)
	}
	first, second := render(1, revisionID), render(2, uuid.New())
	assert.NotContains(t, first, "replicas")
	assert.Equal(t, first["selector"], second["selector"])
	assert.NotEqual(t, first["template"], second["template"])
}

func TestATemplateSurvivesBeingStored(t *testing.T) {
	built := build(t, cluster, `{model: org/m, clusterConfig: {size: 2}, prefill: {},
 modelRuntimeConfig: {runtimeVariantId: sglang, enableWeightReload: true, loraAdapters: [{name: sql, model: org/sql}]}}`)
	var stored []deployer.Template
	require.NoError(t, json.Unmarshal([]byte(asJSON(t, built.Templates)), &stored))
	assert.Empty(t, spec.Diff(built.Templates, stored))
	assert.Equal(t, engine.Serving{
		OpenAI: true, Model: "chat", Adapters: map[string]string{"sql": "chat:sql"}, Handover: engine.Concurrent, BootstrapPort: 8998,
		Reload: []engine.Call{{Path: "/update_weights_from_disk", Body: `{"model_path":"org/m"}`}},
	}, stored[1].Serving)
}
