package cli

import (
	"fmt"
	"slices"
	"strings"

	"infergate/internal/fault"
)

// kind is one kind of document, and the calls that go with it.
type kind struct {
	// name is its kind in a file, enum its DocumentKind, and field its field in DocumentInput.
	name, enum, field string
	noun              string
	inputType         string
	apply, delete     string
	// payload is the field of the apply's payload that has the thing.
	payload string
	// warns is true if that payload has warnings.
	warns bool
	// inProject is true if its input has a projectId.
	inProject bool
}

var (
	projectKind = &kind{name: "Project", enum: "PROJECT", field: "project", noun: "project", inputType: "ProjectInput",
		apply: "applyProject", payload: "project", warns: true}
	deploymentKind = &kind{name: "Deployment", enum: "DEPLOYMENT", field: "deployment", noun: "deployment", inputType: "CreateDeploymentInput",
		apply: "applyDeployment", delete: "deleteDeployment", payload: "deployment", warns: true, inProject: true}
	webhookKind = &kind{name: "Webhook", enum: "WEBHOOK", field: "webhook", noun: "webhook", inputType: "WebhookInput",
		apply: "applyWebhook", delete: "deleteWebhook", payload: "webhook", inProject: true}
)

// kinds are in the order of their needs: each can refer only to those before it.
var kinds = []*kind{
	projectKind,
	{name: "Preset", enum: "PRESET", field: "preset", noun: "preset", inputType: "UpsertRevisionPresetInput",
		apply: "upsertRevisionPreset", delete: "deleteRevisionPreset", payload: "preset", warns: true},
	{name: "Folder", enum: "FOLDER", field: "folder", noun: "folder", inputType: "CreateVFolderInput",
		apply: "applyVFolder", delete: "deleteVFolder", payload: "vfolder", inProject: true},
	{name: "Provider", enum: "PROVIDER", field: "provider", noun: "provider", inputType: "ProviderInput",
		apply: "applyProvider", delete: "deleteProvider", payload: "provider", inProject: true},
	deploymentKind,
	{name: "VirtualModel", enum: "VIRTUAL_MODEL", field: "virtualModel", noun: "virtual model", inputType: "VirtualModelInput",
		apply: "applyVirtualModel", delete: "deleteVirtualModel", payload: "virtualModel", warns: true, inProject: true},
	webhookKind,
}

// kindNamed takes VirtualModel, virtual-model and VIRTUAL_MODEL alike.
func kindNamed(text string) (*kind, error) {
	var names []string
	for _, k := range kinds {
		if strings.EqualFold(k.name, strings.NewReplacer("-", "", "_", "", " ", "").Replace(text)) {
			return k, nil
		}
		names = append(names, k.name)
	}
	return nil, fmt.Errorf("is %q, but must be %s", text, fault.List("or", names))
}

func withKinds(s *session) {
	s.cmd.Flags().StringSlice("kind", nil, "only documents of these `kinds`, such as project,preset")
}

// wantedKinds returns those that --kind names, or else all, in the order of their needs.
func (s *session) wantedKinds() ([]*kind, error) {
	names, _ := s.cmd.Flags().GetStringSlice("kind")
	if len(names) == 0 {
		return kinds, nil
	}
	wanted := map[*kind]bool{}
	for _, name := range names {
		k, err := kindNamed(name)
		if err != nil {
			return nil, fmt.Errorf("--kind %w", err)
		}
		wanted[k] = true
	}
	return slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return !wanted[k] }), nil
}

// label names a thing in a line of output. A deployment goes by its name alone.
func (k *kind) label(name string) string {
	if k == deploymentKind {
		return name
	}
	return k.noun + " " + name
}
