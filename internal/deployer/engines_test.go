package deployer_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/spec"
)

func runtime(fields string) string {
	return "modelRuntimeConfig: {" + fields + "}"
}

func variables(c corev1.Container) map[string]string {
	values := map[string]string{}
	for _, v := range c.Env {
		values[v.Name] = v.Value
	}
	return values
}

func buildOn(t *testing.T, host engine.Host, revision string) deployer.Built {
	t.Helper()
	in := input(laptop, read[spec.Revision](t, revision))
	in.Host = host
	return mustBuild(t, in)
}

var cpuHost = engine.Host{NoDevices: true, Memory: 32 << 30}

func TestVLLMFitsAMachineWithNoGPU(t *testing.T) {
	main := mainOf(buildOn(t, cpuHost, `model: org/m`))
	assert.Contains(t, line(main), "--enforce-eager --max-model-len auto")
	assert.Subset(t, variables(main), map[string]string{"VLLM_CPU_KVCACHE_SPACE": "4", "VLLM_CPU_OMP_THREADS_BIND": "nobind"})

	assert.NotContains(t, line(mainOf(buildOn(t, engine.Host{}, `model: org/m`))), "--enforce-eager", "it may run on the machine's GPU")

	main = mainOf(buildOn(t, engine.Host{NoDevices: true, Variables: []string{"VLLM_CPU_OMP_THREADS_BIND"}},
		`{model: org/m, `+runtime(`maxModelLen: 512, extraArgs: [--no-enforce-eager, --kv-cache-memory=1G]`)+`}`))
	assert.NotRegexp(t, "--enforce-eager|auto", line(main))
	assert.Equal(t, map[string]string{"VLLM_ENGINE_READY_TIMEOUT_S": "86400"}, variables(main), "what the user sets stands")
}

func TestWhatEnginesAreStartedWith(t *testing.T) {
	const twoPods = `resourceConfig: {machine: h100x4}, clusterConfig: {size: 2}`
	for _, c := range []struct{ revision, has, lacks string }{
		{`model: org/m, prefill: {}, ` + twoPods, "--tensor-parallel-size 8", "--pipeline"},
		{`model: org/m, prefill: {}, ` + twoPods + `, ` + runtime(`inferenceRuntimeConfig: {kv-transfer-config: {kv_connector: Own}}`), "--pipeline-parallel-size 2", "Nixl"},
		{`model: org/m, ` + twoPods + `, ` + runtime(`extraArgs: [--tensor-parallel, "8"]`), "--tensor-parallel 8", "-size"},
		{`model: org/m, ` + twoPods + `, ` + runtime(`runtimeVariantId: sglang, extraArgs: [--tensor_p=8]`), "--tensor_p=8", "--tp-size"},
		{pinned + `, ` + gpus("1") + `, ` + runtime(`runtimeVariantId: max`), "--huggingface-weight-revision " + commit, "float32"},
		{`model: /m.gguf, ` + runtime(`maxModelLen: 8192, inferenceRuntimeConfig: {parallel: 4}`), "--kv-unified --alias chat --ctx-size 8192", "32768"},
		{`model: /m.gguf, ` + runtime(`maxModelLen: 8192, extraArgs: [-np, "4", --no-kv-unified]`), "--ctx-size 8192", "--kv-unified"},
		{`model: /m.gguf, ` + runtime(`loraAdapters: [{name: a, model: /a.gguf}]`), "--lora-scaled /adapters/0/a.gguf:0", "--lora "},
		{`model: "gs://models/m/", ` + gpus("1"), "vllm serve gs://models/m --host", "mktemp"},
		{`model: "ollama://qwen3"`, "ollama pull qwen3 registry.ollama.ai/library/qwen3/latest", "--insecure"},
		{`model: "org/m-GGUF:Q8_0", ` + runtime(`runtimeVariantId: ollama`), "pull hf.co/org/m-GGUF:Q8_0 hf.co/org/m-GGUF/Q8_0", "--insecure"},
	} {
		got := line(mainOf(build(t, cluster, "{"+c.revision+"}")))
		assert.Contains(t, got, c.has)
		assert.NotContains(t, got, c.lacks)
	}
	local := mainOf(buildOn(t, cpuHost, `{model: org/m, `+runtime(`runtimeVariantId: max`)+`}`))
	assert.Contains(t, line(local), "--quantization-encoding float32")
	assert.Equal(t, "0", variables(local)["MAX_SERVE_METRICS_ENDPOINT_PORT"])
}

func TestWhatAnEngineWouldDieOfIsRefused(t *testing.T) {
	const twoPods = `model: org/m, resourceConfig: {machine: h100x4}, clusterConfig: {size: 2}, `
	for _, c := range []struct{ revision, path, words string }{
		{twoPods + `prefill: {}, ` + runtime(`tensorParallelSize: 4, pipelineParallelSize: 2`), "modelRuntimeConfig.pipelineParallelSize", "NIXL"},
		{twoPods + runtime(`runtimeVariantId: sglang, tensorParallelSize: 4, dataParallelSize: 2`), "modelRuntimeConfig.dataParallelSize", "--enable-dp-attention"},
		{twoPods + runtime(`runtimeVariantId: sglang, tensorParallelSize: 3, dataParallelSize: 2, extraArgs: [--enable-dp-attention]`), "clusterConfig.size", "must divide"},
		{twoPods + runtime(`extraArgs: [-dph]`), "modelRuntimeConfig.dataParallelSize", "multiple of the 2 pods"},
		{twoPods + runtime(`dataParallelSize: 8, extraArgs: [-dpe]`), "modelRuntimeConfig.dataParallelSize", "--data-parallel-hybrid-lb"},
		{`model: "ollama://m", podTemplate: {spec: {containers: [{command: [/bin/ollama]}]}}`, "podTemplate", "replace the script"},
		{`model: org/m, ` + runtime(`extraArgs: ["--max-num-seqs 8"]`), "modelRuntimeConfig.extraArgs[0]", `"--max-num-seqs" and "8"`},
		{`model: org/m, ` + runtime(`extraArgs: ["vllm serve org/m --dtype half"]`), "modelRuntimeConfig.extraArgs", "infergate deploy -- vllm serve"},
		{`model: "s3://models/m.gguf"`, "model", `only "vllm" and "sglang" can`},
		{`model: "ollama://m", ` + runtime(`runtimeVariantId: vllm`), "model", "leave the runtime variant out"},
		{`model: /data/m, ` + runtime(`runtimeVariantId: ollama`), "model", "must be a .gguf file"},
		{`model: "ollama://m", ` + runtime(`extraArgs: [--verbose]`), "modelRuntimeConfig.extraArgs", "OLLAMA_ variables"},
		{`model: /m.gguf, ` + runtime(`loraAdapters: [{name: a, model: org/a}]`), "modelRuntimeConfig.loraAdapters[0].model", ".gguf file"},
		{`model: org/m, ` + runtime(`loraAdapters: [{name: a, model: "s3://models/a"}]`), "modelRuntimeConfig.loraAdapters[0].model", "no engine loads"},
	} {
		_, err := attempt(input(cluster, read[spec.Revision](t, "{"+c.revision+"}")))
		assertProblems(t, err, map[string]string{c.path: c.words})
	}
}

func TestWhatWouldFailLaterIsWarnedOf(t *testing.T) {
	gpu := pinned + `, ` + gpus("1") + `, `
	for _, c := range []struct{ revision, code, words string }{
		{gpu + runtime(`extraArgs: [--host, localhost]`), "LISTENS_ON_LOOPBACK!", "0.0.0.0"},
		{gpu + service(`commands: ["exec vllm serve org/m --host=127.0.0.1"]`) + `, image: {reference: "a:1"}`, "LISTENS_ON_LOOPBACK", "0.0.0.0"},
		{gpu + runtime(`extraArgs: [--enforce-eager, "--max-num-seqs 8"]`), "ARGUMENT_NOT_SPLIT", `"--max-num-seqs" and "8"`},
		{gpu + runtime(`loraAdapters: [{name: a, model: org/a}], extraArgs: [--lora-modules, b=org/b]`), "OPTION_OVERRIDDEN", "loraAdapters"},
		{pinned, "NO_GPU!", "image.variant: cpu"},
		{`model: /data/vl/m.gguf, ` + runtime(`extraArgs: [--mmproj, /other/p.gguf]`), "PATH_NOT_MOUNTED", "/other/p.gguf"},
		{`model: /data/m, ` + gpus("1") + `, ` + runtime(`extraArgs: [--chat-template=/data/m/t.jinja]`), "PATH_NOT_MOUNTED", "Write /models/t.jinja"},
	} {
		warnings := build(t, cluster, "{"+c.revision+"}").Warnings
		require.Equal(t, []string{c.code}, codes(warnings), c.revision)
		assert.Contains(t, warnings[0].Message, c.words)
	}
	warnings := buildOn(t, engine.Host{Variables: []string{"LLAMA_API_KEY"}}, `model: /m.gguf`).Warnings
	assert.Equal(t, []string{"ENGINE_API_KEY"}, codes(warnings))
}

func TestWhatTheEngineOpensIsMounted(t *testing.T) {
	in := input(cluster, read[spec.Revision](t, `{model: /data/vl/m.gguf, `+runtime(`extraArgs: [--mmproj, /data/vl/p.gguf]`)+`}`))
	assert.Equal(t, []string{"PATH_NOT_MOUNTED"}, codes(mustBuild(t, in).Warnings), "without the right to the file")
	in.NodeFiles = deployer.FilesBeside(in.Revision)
	built := mustBuild(t, in)
	assert.Empty(t, built.Warnings)
	assert.Equal(t, "/data/vl/p.gguf", mainOf(built).VolumeMounts[1].MountPath)
	assert.Equal(t, []string{"/data/vl/m.gguf", "/data/vl/p.gguf"}, built.Templates[0].NodePaths())

	const snapshot = "/hf/models--org--m/snapshots/abc"
	for template, want := range map[string][2]string{
		snapshot + "/t.jinja":           {"/hf/models--org--m", "Write /models/snapshots/abc/t.jinja"},
		"/models/snapshots/abc/t.jinja": {"/hf/models--org--m", ""},
		"/models/t.jinja":               {snapshot, "links into blobs"},
	} {
		built := build(t, cluster, `{model: `+snapshot+`, `+gpus("1")+`, `+runtime(`extraArgs: [--chat-template, `+template+`]`)+`}`)
		assert.Equal(t, want[:1], built.Templates[0].NodePaths())
		assert.Equal(t, want[1] == "", len(built.Warnings) == 0)
		assert.Contains(t, fmt.Sprint(built.Warnings), want[1])
	}

	main := mainOf(build(t, cluster, `{model: "pvc://store/hub/models--org--m/snapshots/abc", `+gpus("1")+`}`))
	assert.Equal(t, "hub/models--org--m", main.VolumeMounts[0].SubPath, "its files are links into blobs")
	assert.Equal(t, "/models/snapshots/abc", main.Args[0])
}

func TestTheEnginesOwnAdaptersCanBeCalled(t *testing.T) {
	built := build(t, laptop, `{model: org/m, `+runtime(`extraArgs: [--lora-modules, sql=/a, '{"name": "legal", "path": "/b"}']`)+`}`)
	assert.Equal(t, map[string]string{"sql": "sql", "legal": "legal"}, built.Templates[0].Serving.Adapters)
	assert.Equal(t, []string{"legal", "sql"}, built.Adapters)
	assert.Contains(t, mainOf(built).Args, "--enable-lora")
}

func TestWorkersThatServeAreProbedAndSelected(t *testing.T) {
	for _, revision := range []string{
		`model: org/m, ` + runtime(`dataParallelSize: 2, extraArgs: [--data-parallel-hybrid-lb]`),
		`podTemplate: {spec: {containers: [{image: "a:1", command: [sh, -c, "vllm serve m --data-parallel-hybrid-lb"]}]}}`,
	} {
		worker := build(t, cluster, `{clusterConfig: {size: 2}, `+gpus("1")+`, `+revision+`}`).Templates[0].Worker
		assert.Equal(t, "true", worker.Annotations[deployer.AnnotationWorkerServes])
		assert.Equal(t, "true", worker.Labels[deployer.LabelServes])
		assert.NotNil(t, worker.Spec.Containers[0].ReadinessProbe)
		assert.NotContains(t, worker.Spec.Containers[0].Args, "--headless")
	}
}

// withVLLM returns the variables with which a shell script stands in for vllm.
func withVLLM(t *testing.T, script string) map[string]string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "vllm"), []byte("#!/bin/sh\n"+script), 0o755))
	return map[string]string{"PATH": dir + string(os.PathListSeparator) + os.Getenv("PATH")}
}

func TestTheLimitOnRanksFollowsFromTheAdapters(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
	for config, want := range map[string]string{
		`{"r": 8}`: "chat\n", `{"r": 48}`: "--max-lora-rank 64\n", `{"r": 8, "rank_pattern": {"q": 128}}`: "--max-lora-rank 128\n", `{`: "chat\n",
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "adapter_config.json"), []byte(config), 0o644))
		main := mainOf(build(t, laptop, `{model: org/m, `+runtime(`loraAdapters: [{name: a, model: "`+dir+`"}]`)+`}`))
		output, err := start(t, main, withVLLM(t, `echo "$@"`))
		require.NoError(t, err, output)
		assert.True(t, strings.HasSuffix(output, want), output)
	}
}

func TestAGoogleKeyReachesTheEngineAsAFileWithNoName(t *testing.T) {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		t.Skip("needs Linux, as the streamer does")
	}
	main := mainOf(build(t, laptop, `{model: "gs://models/m", `+
		runtime(`environ: {entries: [{name: GOOGLE_APPLICATION_CREDENTIALS_JSON, value: '{"key": "a\n%s"}'}]}`)+`}`))
	env := withVLLM(t, `cat "$GOOGLE_APPLICATION_CREDENTIALS"; ls "$TMPDIR"`)
	env["TMPDIR"] = t.TempDir()
	output, err := start(t, main, env)
	require.NoError(t, err, output)
	assert.Equal(t, `{"key": "a\n%s"}`, output)
}
