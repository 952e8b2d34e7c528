package catalog

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent/secret"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

// presetWarnings builds a preset as a revision, with a stand-in for the model and the folders that it leaves to its users.
// A revision may yet mend what is wrong, so these are only warnings.
func presetWarnings(r service.Reader, layer spec.Revision) []fault.Warning {
	group, _ := r.Config.Group(cmp.Or(layer.Resources.Group.Name, config.DefaultGroup))
	in := deployer.Input{DeploymentName: "preset", Number: 1, Revision: layer, Group: group, PublicURL: r.Config.PublicURL, Folders: map[string]deployer.Folder{}}
	in.Owner.Prefix, in.NodeFiles = "preset", deployer.FilesBeside(layer)
	if local, ok := r.Platforms[group.Name].(interface{ Host() engine.Host }); ok {
		in.Host = local.Host()
	}
	if layer.ModelMount.FolderID != nil || len(layer.ExtraMounts) > 0 {
		return nil // what a folder holds, such as a definition file, is known only in a project
	}
	built, err := deployer.Build(in)
	for _, model := range []string{"org/model", "org/model-GGUF", "ollama://model"} {
		if err == nil || layer.Model != nil {
			break
		}
		in.Revision.Model = &model
		// The error to show is the first with a model.
		if withModel, errWithModel := deployer.Build(in); errWithModel == nil || model == "org/model" {
			built, err = withModel, errWithModel
		}
	}
	switch {
	case err != nil:
		return []fault.Warning{{Code: "PRESET_CANNOT_BE_BUILT", Message: fmt.Sprintf("A revision made from it is refused, unless that mends this: %v", err)}}
	case len(built.Secrets) > 0 && AdminsOnly(built.Spec, group):
		return []fault.Warning{unlockedSecrets(built.Secrets, "in each project that uses the preset")}
	}
	return nil
}

// AdminsOnly reports whether a MEMBER can deploy a revision only as an ADMIN left it.
func AdminsOnly(revision spec.Revision, group config.Group) bool {
	return revision.HasPodTemplate() || group.Local()
}

// WarnUnlocked warns of those of a project's secrets that a MEMBER can set, for a revision that is AdminsOnly.
func WarnUnlocked(ctx context.Context, r service.Reader, project uuid.UUID, secrets []string) ([]fault.Warning, error) {
	if len(secrets) == 0 {
		return nil, nil
	}
	unlocked, err := r.DB.Secret.Query().Where(secret.ProjectID(project), secret.NameIn(secrets...), secret.Locked(false)).
		Order(secret.ByName()).Select(secret.FieldName).Strings(ctx)
	if len(unlocked) == 0 {
		return nil, err
	}
	return []fault.Warning{unlockedSecrets(unlocked, "with lockProjectSecret")}, nil
}

func unlockedSecrets(names []string, how string) fault.Warning {
	return fault.Warning{Code: "UNLOCKED_SECRET", Message: fmt.Sprintf(
		"Only an ADMIN may choose what this revision runs, but a MEMBER can set %s. If a value there could change what runs, lock it %s.", service.ListNames(names), how)}
}
