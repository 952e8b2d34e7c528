// Package models has the writes of virtual models and providers, and the rules for sharing a model between projects.
package models

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/virtualmodel"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

// Service changes virtual models and providers.
type Service struct{ deps service.Deps }

// New returns a service.
func New(deps service.Deps) *Service { return &Service{deps} }

var manageVirtualModels = service.MemberRight("manage virtual models")

// VirtualModel is one as a caller gives it. A nil SharedWith keeps the stored list.
type VirtualModel struct {
	Name                 string   `json:"name"`
	ProjectID            *string  `json:"projectId,omitzero"`
	Targets              []Target `json:"targets"`
	SharedWith           []string `json:"sharedWith,omitzero"`
	ExpectedVersion      *int     `json:"expectedVersion,omitzero"`
	AcknowledgedWarnings []string `json:"acknowledgedWarnings,omitzero"`
}

// draft is a virtual model as it is to be.
type draft struct {
	service.Preview
	old     *ent.VirtualModel
	targets []spec.Target
	share   Share
}

// Plan works out an apply, and writes nothing.
func (s *Service) Plan(ctx context.Context, in VirtualModel) (service.Preview, error) {
	return service.Plan(ctx, s.deps, manageVirtualModels, in, func(ctx context.Context, r service.Reader, in VirtualModel) (service.Preview, error) {
		d, err := prepare(ctx, r, in)
		return d.Preview, err
	})
}

// Apply makes the virtual model of this name exactly the input, or creates it.
func (s *Service) Apply(ctx context.Context, in VirtualModel) (service.Applied[ent.VirtualModel], error) {
	return service.Write(ctx, s.deps, manageVirtualModels, func(w service.Writer) (applied service.Applied[ent.VirtualModel], _ error) {
		d, err := prepare(ctx, w.Reader, in)
		if err == nil {
			err = fault.CheckAcknowledged(d.Warnings, in.AcknowledgedWarnings)
		}
		applied.Row, applied.Warnings = d.old, d.Warnings
		if applied.Changed = err == nil && len(d.Changes()) > 0; applied.Changed {
			w.Audit(d.old, d.Changes()...)
			applied.Row, err = save(ctx, w, d.old, d.targets, d.share)
		}
		return applied, err
	})
}

func prepare(ctx context.Context, r service.Reader, in VirtualModel) (d draft, _ error) {
	old, err := findOrBegin(ctx, r, in)
	if err != nil {
		return d, err
	}
	var p fault.Problems
	d.old, d.share = old, Share{Model: old.ID, Project: old.ProjectID, Name: old.Name, Before: old.SharedWith, After: old.SharedWith}
	d.targets, d.Warnings, err = resolveTargets(ctx, r, old, in.Targets)
	p.Merge("targets", err)
	if in.SharedWith != nil {
		d.share.After, err = d.share.Resolve(ctx, r, in.SharedWith)
		p.Merge("sharedWith", err)
	}
	if err := p.Err(); err != nil {
		return d, err
	}
	more, err := d.share.Review(ctx, r)
	p.Merge("", err)
	if d.Warnings = append(d.Warnings, more...); old.Version > 0 {
		d.Before, err = Document(ctx, r, old)
		p.Merge("", err)
	} else if old.ReplacesID != uuid.Nil {
		d.Warnings = append(d.Warnings, fault.Warning{Code: "REPLACES_DEPLOYMENT", Message: fmt.Sprintf(
			"It answers in the place of the deployment %q under /v1, and that deployment's access tokens open it.", old.Name)})
	}
	d.After, err = Document(ctx, r, &ent.VirtualModel{Name: old.Name, ProjectID: old.ProjectID, Targets: d.targets, SharedWith: d.share.After})
	p.Merge("", err)
	return d, p.Err()
}

// findOrBegin returns the stored virtual model, or else one of version 0 with the fields that never change.
func findOrBegin(ctx context.Context, r service.Reader, in VirtualModel) (*ent.VirtualModel, error) {
	var p fault.Problems
	name, err := spec.CleanName(in.Name)
	p.Merge("name", err)
	project, err := r.Project(ctx, "projectId", in.ProjectID)
	if p.Merge("", err); p.Err() != nil {
		return nil, p.Err()
	}
	row, err := r.DB.VirtualModel.Query().Where(virtualmodel.ProjectID(project.ID), virtualmodel.Name(name)).Only(ctx)
	if ent.IsNotFound(err) {
		row, err = begin(ctx, r, project.ID, name)
	}
	if v := in.ExpectedVersion; err == nil && v != nil && *v != row.Version {
		return nil, fault.At(fault.Conflict, "expectedVersion", "is %d, but the virtual model is at version %d; read it again, and repeat the change", *v, row.Version)
	}
	return row, err
}

func begin(ctx context.Context, r service.Reader, project uuid.UUID, name string) (*ent.VirtualModel, error) {
	count, err := r.DB.VirtualModel.Query().Where(virtualmodel.ProjectID(project)).Count(ctx)
	if err != nil {
		return nil, fmt.Errorf("count the virtual models: %w", err)
	}
	if most := r.Config.Limits.VirtualModels; count >= most {
		return nil, fault.New(fault.LimitExceeded, "the project has %d virtual models, which is the limit (limits.virtual-models); delete some", most)
	}
	row := &ent.VirtualModel{ID: uuid.Must(uuid.NewV7()), ProjectID: project, Name: name}
	row.ReplacesID, err = r.DB.Deployment.Query().Where(deployment.Live(true), deployment.ProjectID(project), deployment.Name(name)).OnlyID(ctx)
	return row, ent.MaskNotFound(err)
}

func save(ctx context.Context, w service.Writer, old *ent.VirtualModel, targets []spec.Target, share Share) (*ent.VirtualModel, error) {
	if err := share.Commit(ctx, w); err != nil {
		return nil, err
	}
	shared := append([]uuid.UUID{}, share.After...)
	if old.Version > 0 {
		return w.Tx.VirtualModel.UpdateOne(old).SetTargets(targets).SetSharedWith(shared).AddVersion(1).SetUpdatedAt(w.Tx.Now).Save(ctx)
	}
	if err := w.Tx.AddFormerName(ctx, old.ProjectID, old.Name); err != nil {
		return nil, err
	}
	return w.Tx.VirtualModel.Create().SetID(old.ID).SetProjectID(old.ProjectID).SetName(old.Name).SetReplacesID(old.ReplacesID).
		SetTargets(targets).SetSharedWith(shared).SetVersion(1).SetCreatedAt(w.Tx.Now).SetUpdatedAt(w.Tx.Now).Save(ctx)
}

// Delete removes a virtual model. If it outlived the deployment whose name it took, that one's access tokens go with it.
func (s *Service) Delete(ctx context.Context, ref string) ([]uuid.UUID, error) {
	var orphaned uuid.UUID
	ids, err := service.DeleteAll(ctx, s.deps, manageVirtualModels, query.VirtualModels, service.One(ref), func(w service.Writer, row *ent.VirtualModel) (err error) {
		w.MarkRevocation()
		orphaned, err = w.Tx.Deployment.Query().Where(deployment.ID(row.ReplacesID), deployment.Live(false)).OnlyID(ctx)
		if ent.MaskNotFound(err) != nil {
			return err
		}
		return w.Tx.VirtualModel.DeleteOne(row).Exec(ctx)
	})
	if err == nil && orphaned != uuid.Nil {
		err = service.DeleteTokensOf(ctx, s.deps, manageVirtualModels, orphaned)
	}
	return ids, err
}

// CheckNoTarget refuses to delete a deployment or a provider that virtual models send requests to.
func CheckNoTarget(ctx context.Context, r service.Reader, noun string, project, id uuid.UUID) error {
	users, err := query.TargetUsers(ctx, r.View, project, id)
	if len(users) == 0 {
		return err
	}
	var names []string
	for _, row := range users {
		names = append(names, row.Name)
	}
	slices.Sort(names)
	return fault.At(fault.Conflict, "id", "is a %s that is a target of %s; take it out with applyVirtualModel first", noun, service.ListNames(names))
}

// KeepsTokens reports whether a virtual model has taken a deployment's name, so that its access tokens outlive it.
func KeepsTokens(ctx context.Context, r service.Reader, row *ent.Deployment) (bool, error) {
	return r.DB.VirtualModel.Query().Where(virtualmodel.ProjectID(row.ProjectID), virtualmodel.ReplacesID(row.ID)).Exist(ctx)
}
