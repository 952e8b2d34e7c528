package graph

import (
	"context"
	"strconv"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/rollout"
	"infergate/internal/service/deployments"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

type revisionFields struct{ *resolver }

func (q queryResolver) Revision(ctx context.Context, id string) (*model.Revision, error) {
	return revisionKind.find(ctx, q.resolver, id)
}

func (q queryResolver) Revisions(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.RevisionConnection, error) {
	return revisionKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f deploymentFields) Revisions(ctx context.Context, d *model.Deployment, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.RevisionConnection, error) {
	return revisionKind.listOf(ctx, f.resolver, d, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f deploymentFields) CurrentRevision(ctx context.Context, d *model.Deployment) (*model.Revision, error) {
	return linked(ctx, f.resolver, revisionKind, d.Cohort, d.Deployment, func(d *ent.Deployment) uuid.UUID { return d.State.Current })
}

func (f deploymentFields) LatestRevision(ctx context.Context, d *model.Deployment) (*model.Revision, error) {
	return linked(ctx, f.resolver, revisionKind, d.Cohort, d.Deployment, func(d *ent.Deployment) uuid.UUID { return d.State.Latest() })
}

func (f revisionFields) Deployment(ctx context.Context, r *model.Revision) (*model.Deployment, error) {
	return linked(ctx, f.resolver, deploymentKind, r.Cohort, r.Revision, revisionOwner)
}

func revisionOwner(r *ent.Revision) uuid.UUID { return r.DeploymentID }

func (f revisionFields) Image(ctx context.Context, r *model.Revision) (*model.Image, error) {
	return linked(ctx, f.resolver, imageKind, r.Cohort, r.Revision, func(r *ent.Revision) uuid.UUID { return r.ImageID })
}

func (f revisionFields) ModelVfolder(ctx context.Context, r *model.Revision) (*model.Folder, error) {
	return linked(ctx, f.resolver, folderKind, r.Cohort, r.Revision, func(r *ent.Revision) uuid.UUID { return r.ModelFolderID })
}

func (f revisionFields) Standing(ctx context.Context, r *model.Revision) (rollout.Standing, error) {
	states, err := model.Once(r.Cohort, "states", func() (map[uuid.UUID]*model.Deployment, error) {
		return deploymentKind.get(ctx, f.resolver, distinctIDs(r.Cohort.Rows, revisionOwner))
	})
	if d := states[r.DeploymentID]; d != nil {
		return d.State.StandingOf(r.ID), nil
	}
	return rollout.Unused, err
}

func (f revisionFields) Manifests(ctx context.Context, r *model.Revision) (*string, error) {
	d, err := f.Deployment(ctx, r)
	if d == nil {
		return nil, err
	}
	manifests, err := f.deployments.Manifests(d.Deployment, r.Revision)
	if err == nil && !r.Cohort.SeesValues() {
		manifests, err = deployer.RedactManifests(manifests)
	}
	return &manifests, err
}

func (f revisionFields) Changes(ctx context.Context, r *model.Revision, since *string) ([]*spec.Change, error) {
	other, err := f.comparedWith(ctx, r, since)
	if err != nil {
		return nil, err
	}
	var before spec.Revision
	if other != nil {
		before = other.Spec
	}
	changes := spec.Diff(before, r.Revision.Spec)
	if !r.Cohort.SeesValues() {
		changes = spec.RedactChanges(changes)
	}
	return pointers(changes), nil
}

// comparedWith returns the revision with an ID, or with a number in r's deployment, or else the one before r.
func (f revisionFields) comparedWith(ctx context.Context, r *model.Revision, since *string) (*ent.Revision, error) {
	var number int
	if since != nil {
		var err error
		if number, err = strconv.Atoi(*since); err != nil {
			other, err := model.Once(r.Cohort, currentField(ctx), func() (*ent.Revision, error) { return query.Revisions.Find(ctx, f.view(ctx), *since) })
			return other, fault.Under("since", err)
		}
	}
	history, err := model.Once(r.Cohort, "history", func() (map[uuid.UUID][]*ent.Revision, error) {
		rows, err := query.Revisions.Of(ctx, f.view(ctx), distinctIDs(r.Cohort.Rows, revisionOwner)...)
		history := map[uuid.UUID][]*ent.Revision{}
		for _, row := range rows {
			history[row.DeploymentID] = append(history[row.DeploymentID], row)
		}
		return history, err
	})
	var found *ent.Revision
	for _, other := range history[r.DeploymentID] {
		if since != nil && other.Number == number {
			return other, nil
		}
		if other.Number < r.Number && (found == nil || other.Number > found.Number) {
			found = other
		}
	}
	if since != nil && err == nil {
		return nil, fault.At(fault.NotFound, "since", "is %d, but the deployment has no revision with that number", number)
	}
	return found, err
}

func (m mutationResolver) AddRevision(ctx context.Context, input deployments.NewRevision) (*model.RevisionPayload, error) {
	row, warnings, err := m.deployments.AddRevision(ctx, input)
	return &model.RevisionPayload{Revision: revisionKind.singleNode(ctx, m.resolver, row), Warnings: warnings}, err
}

func (m mutationResolver) ActivateRevision(ctx context.Context, input deployments.Activation) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.ActivateRevision(ctx, input))
}

func (m mutationResolver) SetEnvironment(ctx context.Context, input deployments.Environment) (*model.DeploymentPayload, error) {
	return m.payload(ctx)(m.deployments.SetEnvironment(ctx, input))
}
