package deployments_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/service"
	"infergate/internal/service/catalog"
	"infergate/internal/service/deployments"
	"infergate/internal/spec"
	"infergate/internal/store/storetest"
)

// checkHook is a platform that calls a function between a change's dry run and its write.
type checkHook struct {
	platform.Platform
	call func()
}

func (h checkHook) Check(context.Context, deployer.Owner, []deployer.Template) error {
	h.call()
	return nil
}

// modelFolder makes a folder whose definition file names a port.
func modelFolder(t *testing.T, port int) string {
	dir := t.TempDir()
	text := fmt.Sprintf("models: [{service: {port: %d}}]", port)
	require.NoError(t, os.WriteFile(dir+"/model-definition.yaml", []byte(text), 0o600))
	return dir
}

func TestDefinitionFilesAreReadBeforeTheLock(t *testing.T) {
	ctx := access.With(t.Context(), access.Caller{Name: "ann", Role: spec.Admin})
	settings := config.Default()
	settings.Groups = []config.Group{{Name: "default", InCluster: true, Namespace: "models"}}
	hook := &checkHook{}
	s := storetest.Open(t, storetest.SQLite(t))
	deps := service.Deps{Store: s, Config: settings, Platforms: map[string]platform.Platform{"default": hook}}
	setPreset := func(model string) {
		revision := spec.Revision{Model: &model, Runtime: spec.Runtime{Variant: new("simulator")}}
		_, err := catalog.New(deps).UpsertPreset(ctx, catalog.Preset{Name: "p", Revision: revision})
		require.NoError(t, err)
	}
	createdPort := func() int {
		outcome, err := deployments.New(deps).Create(ctx, spec.Deployment{Revision: &spec.Revision{PresetID: new("p")}})
		require.NoError(t, err)
		return *s.Read().Revision.GetX(ctx, outcome.Deployment.State.Latest()).Spec.Definition.Models[0].Service.Port
	}

	first := modelFolder(t, 7001)
	setPreset(first)
	hook.call = func() { require.NoError(t, os.RemoveAll(first)) }
	assert.Equal(t, 7001, createdPort(), "the file was read again under the lock")

	dryRuns, other := 0, modelFolder(t, 7003)
	setPreset(modelFolder(t, 7002))
	hook.call = func() {
		dryRuns++
		setPreset(other)
	}
	assert.Equal(t, 7003, createdPort(), "the preset's model changed after the dry run")
	assert.Equal(t, 2, dryRuns)
}
