package graph

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/deployer"
	"infergate/internal/engine"
	"infergate/internal/service/catalog"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

type secretFields struct{ *resolver }

func (queryResolver) RuntimeVariants(context.Context) (variants []*model.RuntimeVariant, _ error) {
	for _, e := range engine.All() {
		variants = append(variants, &model.RuntimeVariant{Engine: e})
	}
	return variants, nil
}

func (queryResolver) ManagedComponents(context.Context) (components []*model.ManagedComponent, _ error) {
	for _, c := range deployer.Components() {
		components = append(components, &model.ManagedComponent{Component: c})
	}
	return components, nil
}

func (q queryResolver) ResourceGroups(ctx context.Context) (groups []*model.ResourceGroup, _ error) {
	own, err := query.Projects.All(ctx, q.view(ctx))
	for _, g := range q.Config.Groups {
		if access.From(ctx).Is(spec.Admin) || slices.ContainsFunc(own, func(p *ent.Project) bool { return g.OpenTo(p.Name) }) {
			group := resourceGroup(g)
			group.Use = q.useOfGroup(ctx, g.Name)
			groups = append(groups, group)
		}
	}
	return groups, err
}

func resourceGroup(g config.Group) *model.ResourceGroup {
	group := &model.ResourceGroup{Name: g.Name, Platform: "KUBERNETES"}
	if g.Local() {
		group.Platform = "LOCAL"
	}
	for _, machine := range g.Machines {
		var slots spec.Slots
		for _, name := range slices.Sorted(maps.Keys(machine.Slots)) {
			slots.Entries = append(slots.Entries, spec.Slot{ResourceType: spec.SlotName(name), Quantity: spec.Quantity(machine.Slots[name])})
		}
		group.Machines = append(group.Machines, model.MachineType{Name: machine.Name, ResourceSlots: deployer.Amounts(slots)})
	}
	return group
}

func (q queryResolver) RevisionPresets(ctx context.Context, filter map[string]any,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.PresetConnection, error) {
	return presetKind.list(ctx, q.resolver, listArgs{filter: filter, paging: paging(first, after, last, before, limit, offset)})
}

func (m mutationResolver) UpsertRevisionPreset(ctx context.Context, input catalog.Preset) (*model.RevisionPresetPayload, error) {
	a, err := m.catalog.UpsertPreset(ctx, input)
	return &model.RevisionPresetPayload{Preset: presetKind.singleNode(ctx, m.resolver, a.Row), Changed: a.Changed, Warnings: a.Warnings}, err
}

func (m mutationResolver) DeleteRevisionPreset(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.catalog.DeletePreset(ctx, input.ID))
}

func (q queryResolver) ContainerImages(ctx context.Context, filter map[string]any,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.ImageConnection, error) {
	return imageKind.list(ctx, q.resolver, listArgs{filter: filter, paging: paging(first, after, last, before, limit, offset)})
}

func (q queryResolver) Vfolders(ctx context.Context, filter map[string]any,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.FolderConnection, error) {
	return folderKind.list(ctx, q.resolver, listArgs{filter: filter, paging: paging(first, after, last, before, limit, offset)})
}

func (m mutationResolver) CreateVFolder(ctx context.Context, input catalog.NewFolder) (*model.VFolderPayload, error) {
	a, err := m.catalog.CreateFolder(ctx, input)
	return &model.VFolderPayload{VFolder: folderKind.singleNode(ctx, m.resolver, a.Row), Changed: a.Changed}, err
}

func (m mutationResolver) ApplyVFolder(ctx context.Context, input catalog.NewFolder) (*model.VFolderPayload, error) {
	a, err := m.catalog.ApplyFolder(ctx, input)
	return &model.VFolderPayload{VFolder: folderKind.singleNode(ctx, m.resolver, a.Row), Changed: a.Changed}, err
}

func (m mutationResolver) DeleteVFolder(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.catalog.DeleteFolder(ctx, input.ID))
}

func (q queryResolver) ProjectSecrets(ctx context.Context, projectID *string,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.SecretConnection, error) {
	return secretKind.list(ctx, q.resolver, listArgs{filter: map[string]any{"projectId": projectID}, paging: paging(first, after, last, before, limit, offset)})
}

func (f secretFields) UsedBy(ctx context.Context, s *model.Secret) ([]*model.Deployment, error) {
	users, err := model.Once(s.Cohort, currentField(ctx), func() (map[uuid.UUID][]*model.Deployment, error) {
		rows, err := query.SecretUsers(ctx, f.view(ctx), s.Cohort.Rows...)
		users := map[uuid.UUID][]*model.Deployment{}
		cohort := &model.Cohort[ent.Deployment]{Audience: s.Cohort.Audience}
		for _, secret := range s.Cohort.Rows {
			for _, row := range rows[secret.ID] {
				cohort.Rows = append(cohort.Rows, row)
				users[secret.ID] = append(users[secret.ID], deploymentKind.node(row, cohort))
			}
		}
		return users, err
	})
	return users[s.ID], err
}

func (m mutationResolver) SetProjectSecret(ctx context.Context, input catalog.Secret) (*model.ProjectSecretPayload, error) {
	row, err := m.catalog.SetSecret(ctx, input)
	return &model.ProjectSecretPayload{Secret: secretKind.singleNode(ctx, m.resolver, row)}, err
}

func (m mutationResolver) LockProjectSecret(ctx context.Context, input catalog.Lock) (*model.ProjectSecretPayload, error) {
	row, err := m.catalog.LockSecret(ctx, input)
	return &model.ProjectSecretPayload{Secret: secretKind.singleNode(ctx, m.resolver, row)}, err
}

func (m mutationResolver) DeleteProjectSecret(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.catalog.DeleteSecret(ctx, input.ID))
}
