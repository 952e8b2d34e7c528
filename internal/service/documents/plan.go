// Package documents treats the installation as files: it plans any kind of document, exports what is stored, and
// remembers which things were applied together. Each kind's own package applies it.
package documents

import (
	"context"

	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/catalog"
	"infergate/internal/service/deployments"
	"infergate/internal/service/identity"
	"infergate/internal/service/models"
	"infergate/internal/service/webhooks"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// mostEarlier is above what any document refers to: a virtual model's targets, with their presets and folders.
const mostEarlier = 300

// Service plans and exports documents.
type Service struct{ deps service.Deps }

// New returns a service.
func New(deps service.Deps) *Service { return &Service{deps} }

// Input is one document. Exactly one field is set.
type Input struct {
	Project      *identity.Project
	Preset       *catalog.Preset
	Folder       *catalog.NewFolder
	Provider     *models.Provider
	Deployment   *spec.Deployment
	VirtualModel *models.VirtualModel
	Webhook      *webhooks.Input
}

// Plan works out the apply of a document, as if some earlier ones had been applied. It writes nothing.
func (s *Service) Plan(ctx context.Context, in Input, earlier []*Input) (deployments.Plan, error) {
	if len(earlier) > mostEarlier {
		return deployments.Plan{}, fault.At(fault.LimitExceeded, "after", "has over %d documents; give only those that the input refers to", mostEarlier)
	}
	var planned []query.Planned
	for i, document := range earlier {
		preview, err := s.preview(service.WithPlanned(ctx, planned), *document)
		if err != nil {
			return deployments.Plan{}, fault.Under(fault.Path("after").Index(i), err)
		}
		planned = append(planned, preview.Planned)
	}
	ctx = service.WithPlanned(ctx, planned)
	if in.Deployment != nil {
		return deployments.New(s.deps).Plan(ctx, *in.Deployment)
	}
	preview, err := s.preview(ctx, in)
	if err != nil {
		return deployments.Plan{}, service.InInput(err)
	}
	plan := deployments.Plan{Action: deployments.ActionNone, Changes: preview.Changes(), Warnings: preview.Warnings}
	if preview.Before == nil {
		plan.Action = deployments.ActionCreate
	} else if len(plan.Changes) > 0 {
		plan.Action = deployments.ActionUpdateInPlace
	}
	return plan.For(ctx)
}

func (s *Service) preview(ctx context.Context, in Input) (service.Preview, error) {
	switch {
	case in.Project != nil:
		return identity.New(s.deps).PlanProject(ctx, *in.Project)
	case in.Preset != nil:
		return catalog.New(s.deps).PlanPreset(ctx, *in.Preset)
	case in.Folder != nil:
		return catalog.New(s.deps).PlanFolder(ctx, *in.Folder)
	case in.Provider != nil:
		return models.New(s.deps).PlanProvider(ctx, *in.Provider)
	case in.Deployment != nil:
		return deployments.New(s.deps).Preview(ctx, *in.Deployment)
	case in.VirtualModel != nil:
		return models.New(s.deps).Plan(ctx, *in.VirtualModel)
	}
	return webhooks.New(s.deps).Plan(ctx, *in.Webhook)
}
