package deployer_test

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/spec"
)

func buildOver(t *testing.T, lower, next spec.Revision) deployer.Built {
	t.Helper()
	merged, err := spec.Merge(lower, next)
	require.NoError(t, err)
	return mustBuild(t, input(cluster, merged))
}

// A revision that starts from another is what the two inputs together would have given.
func TestABaseBringsNoOutdatedDefault(t *testing.T) {
	for _, c := range [][2]string{
		{`model: org/m`, `modelRuntimeConfig: {runtimeVariantId: sglang}`},
		{`model: org/m`, `modelRuntimeConfig: {runtimeVariantId: tgi}`},
		{`model: org/m`, `model: /m/tiny.gguf`},
		{`model: /m/tiny.gguf`, `model: org/m`},
		{`model: org/m`, `modelMountConfig: {vfolderId: gguf}`},
		{`modelMountConfig: {vfolderId: gguf}`, `modelMountConfig: {vfolderId: weights}`},
		{`model: /m/tiny.gguf`, gpus("1")},
		{`model: /m/tiny.gguf`, `resourceConfig: {machine: h100x4}`},
		{`{model: org/m, resourceConfig: {machine: h100x4}}`, `resourceConfig: {machine: small}`},
		{`{model: org/m, resourceConfig: {machine: h100x4}}`, `unset: [resourceConfig.machine]`},
		{`{model: org/m, ` + gpus("4") + `}`, gpus("1")},
		{`{model: org/m, ` + gpus("4") + `}`, `unset: ["resourceConfig.resourceSlots.entries[cuda.device]"]`},
		{`{model: org/m, ` + gpus("4") + `}`, `clusterConfig: {size: 2}`},
		{`{model: org/m, ` + gpus("4") + `}`, `modelRuntimeConfig: {dataParallelSize: 8, dataParallelSizeLocal: 4}`},
		{`{model: org/m, ` + gpus("4") + `}`, `modelRuntimeConfig: {extraArgs: [-tp, "2", -pp, "2"]}`},
		{`{model: org/m, ` + gpus("4") + `}`, `resourceConfig: {resourceSlots: {entries: [{resourceType: mem, quantity: 8g}]}}`},
		{`{model: org/m, clusterConfig: {size: 2}, ` + gpus("4") + `}`, `clusterConfig: {size: 1}`},
		{`{model: org/m, ` + gpus("4") + `, modelRuntimeConfig: {tensorParallelSize: 2}}`, gpus("8")},
		{`{model: org/m, image: {reference: "mine:1"}}`, `modelRuntimeConfig: {runtimeVariantId: sglang}`},
		{`{model: org/m, modelRuntimeConfig: {runtimeVariantId: sglang}}`, `model: org/other`},
		{`{model: org/m, modelRuntimeConfig: {runtimeVariantId: simulator}}`, `modelRuntimeConfig: {runtimeVariantId: vllm}`},
		{`model: org/m`, `podTemplate: {spec: {containers: [{image: "mine:1", ports: [{name: http, containerPort: 81}]}]}}`},
		{`model: org/m`, service(`healthCheck: {command: [check]}`)},
		{`{image: {reference: "a:1"}, ` + service(`commands: [a]`) + `}`, service(`startCommand: [a]`)},
	} {
		first, next := read[spec.Revision](t, c[0]), read[spec.Revision](t, c[1])
		base := deployer.AsBase(mustBuild(t, input(cluster, first)).Spec, next)
		assert.Empty(t, spec.Diff(buildOver(t, first, next).Spec, buildOver(t, base, next).Spec), "%s, then %s", c[0], c[1])
	}
}

func TestABaseKeepsTheDefaultsOfItsDay(t *testing.T) {
	base := build(t, cluster, `{model: org/m, `+gpus("2")+`}`).Spec
	base.Image.Reference = new("vllm/vllm-openai:v0.1.0")
	over := func(text string) deployer.Built {
		next := read[spec.Revision](t, text)
		return buildOver(t, deployer.AsBase(base, next), next)
	}
	assert.Equal(t, "vllm/vllm-openai:v0.1.0", over(`model: org/other`).Image)
	assert.Contains(t, over(`modelRuntimeConfig: {runtimeVariantId: sglang}`).Image, "sglang")
	assert.Equal(t, engine.VLLM.DefaultImage(), over(`unset: [image]`).Image)
	assert.Equal(t, 4, *over(`{unset: [modelRuntimeConfig.tensorParallelSize], ` + gpus("4") + `}`).Spec.Runtime.TensorParallelSize)
}

func TestAnEarlierReleasesImageStaysUntilTheDevicesChange(t *testing.T) {
	base := build(t, cluster, `{model: org/m, `+gpus("1")+`}`).Spec
	base.Image.Reference = new("vllm/vllm-openai:v0.24.0")
	over := func(text string) string {
		next := read[spec.Revision](t, text)
		return buildOver(t, deployer.AsBase(base, next), next).Image
	}
	assert.Equal(t, "vllm/vllm-openai:v0.24.0", over(gpus("2")))
	assert.Equal(t, engine.VLLM.ImageFor(spec.SlotROCm),
		over(`resourceConfig: {resourceSlots: {entries: [{resourceType: cuda.device, quantity: 0}, {resourceType: rocm.device, quantity: 1}]}}`))
}

func TestOtherSpellingsResolveAlike(t *testing.T) {
	one := build(t, cluster, `{model: org/m, modelRuntimeConfig: {inferenceRuntimeConfig: {a_b: 1}, environ: {entries: [{name: A, value: a}, {name: B, value: b}]}},
 resourceConfig: {resourceSlots: {entries: [{resourceType: mem, quantity: 16g}, {resourceType: cpu, quantity: 500m}]}}}`)
	other := build(t, cluster, `{model: org/m, modelRuntimeConfig: {inferenceRuntimeConfig: {a-b: 1}, environ: {entries: [{name: B, value: b}, {name: A, value: a}]}},
 resourceConfig: {resourceSlots: {entries: [{resourceType: cpu, quantity: 0.5}, {resourceType: memory, quantity: 16384Mi}]}}}`)
	assert.Equal(t, asJSON(t, one), asJSON(t, other))
	assert.JSONEq(t, `[{"resourceType":"cpu","quantity":"0.5"},{"resourceType":"mem","quantity":"17179869184"}]`, asJSON(t, one.Slots))
}

// Any mix of parts, valid or not, is refused as bad input or resolves to a spec that gives itself.
func TestAnyMixIsRefusedOrStable(t *testing.T) {
	var parts []spec.Revision
	for _, text := range []string{
		`model: org/m`, `model: org/m`, `model: /m.gguf`, `model: "pvc://c/m"`, `model: "::"`, `modelMountConfig: {vfolderId: host}`, `modelVersion: v`,
		`modelRuntimeConfig: {runtimeVariantId: simulator}`, `modelRuntimeConfig: {runtimeVariantId: sglang}`, `modelRuntimeConfig: {runtimeVariantId: tgi}`,
		`modelRuntimeConfig: {runtimeVariantId: nim}`, `modelRuntimeConfig: {runtimeVariantId: modular-max}`,
		`image: {reference: "a:1"}`, `image: {variant: rocm}`, gpus("0"), gpus("2"), gpus("-1"), `resourceConfig: {machine: h100x4}`,
		`clusterConfig: {size: 2}`, `clusterConfig: {size: 0}`, `clusterConfig: {size: -1, mode: MULTI_NODE}`,
		`modelRuntimeConfig: {dataParallelSize: 4, dataParallelSizeLocal: 2}`, `modelRuntimeConfig: {dataParallelSizeLocal: 0}`,
		`modelRuntimeConfig: {extraArgs: [-tp]}`, `modelRuntimeConfig: {loraAdapters: [{name: a, model: /a}]}`,
		`prefill: {}`, `prefill: {resourceConfig: {machine: small}, clusterConfig: {size: 1}}`, `prefill: {` + gpus("4") + `}`,
		`extraMounts: [{vfolderId: host, subPath: .}]`, service(`commands: [a, b]`), service(`startCommand: []`), service(`port: 5600`),
		service(`preStartActions: [{action: nothing, args: {}}]`), service(`healthCheck: {command: [a]}`), `modelDefinition: {models: [{}, {service: {port: 1}}]}`,
		`podTemplate: {spec: {containers: [{image: "a:1", ports: [{containerPort: 81}]}]}}`, `podTemplate: {spec: {containers: 1}}`,
		`workerPodTemplate: {spec: {containers: [{$patch: replace}]}}`, `podTemplate: {spec: null}`,
	} {
		parts = append(parts, read[spec.Revision](t, text))
	}
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
	rapid.Check(t, func(r *rapid.T) {
		layers := rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4).Draw(r, "layers")
		merged, err := spec.Merge(append([]spec.Revision{parts[0]}, layers...)...)
		require.NoError(r, err)
		in := input(rapid.SampledFrom([]config.Group{cluster, cluster, laptop}).Draw(r, "group"), merged)
		if _, err := attempt(in); err != nil {
			assert.NotEmpty(r, problems(r, err))
			return
		}
		_, err = deployer.Manifests(desired(in, mustBuild(r, in)))
		require.NoError(r, err)
	})
}
