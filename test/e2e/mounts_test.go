package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMemberGetsOnlyTheFilesBesideAModelThatAnAdminNamed(t *testing.T) {
	t.Parallel()
	s := renderingServer(t)
	s.Must(`mutation { upsertRevisionPreset(input: {name: "eyes", revision: {
		model: "/data/vl/m.gguf", modelRuntimeConfig: {inferenceRuntimeConfig: {mmproj: "/data/vl/p.gguf"}}}}) { preset { id } } }`)
	input := withRevision("m", yamlObject(t, `{revisionPresetId: eyes, modelRuntimeConfig: {extraArgs: [--model-draft, /data/vl/other.gguf]}}`))
	manifests := s.NewKey("MEMBER", "default").Must(planForEngine, input).Get("planDeployment.manifests").Raw
	assert.Contains(t, manifests, "path: /data/vl/p.gguf")
	assert.NotContains(t, manifests, "path: /data/vl/other.gguf")
	assert.Contains(t, s.Must(planForEngine, input).Get("planDeployment.manifests").Raw, "path: /data/vl/other.gguf")
}
