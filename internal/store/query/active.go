package query

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
)

// Active has deployments that are not destroyed, and the revisions that they run or are about to.
type Active struct {
	deployments []*ent.Deployment
	revisions   map[uuid.UUID][]*ent.Revision
}

// ActiveRevisions reads those of some projects.
func ActiveRevisions(ctx context.Context, v View, projects ...uuid.UUID) (Active, error) {
	a := Active{revisions: map[uuid.UUID][]*ent.Revision{}}
	var err error
	a.deployments, err = Deployments.where(ctx, v, clause("destroyed_at IS NULL AND ?", in(v.dialect, clause("project_id"), projects)))
	if err != nil {
		return a, err
	}
	slices.SortFunc(a.deployments, func(x, y *ent.Deployment) int { return strings.Compare(x.Name, y.Name) })
	var ids []uuid.UUID
	for _, d := range a.deployments {
		ids = append(ids, d.State.InUse()...)
	}
	revisions, err := Revisions.Get(ctx, v, ids...)
	for _, r := range revisions {
		a.revisions[r.DeploymentID] = append(a.revisions[r.DeploymentID], r)
	}
	return a, err
}

// Using returns the deployments, by name, that have such a revision.
func (a Active) Using(uses func(*ent.Revision) bool) []*ent.Deployment {
	var users []*ent.Deployment
	for _, d := range a.deployments {
		if slices.ContainsFunc(a.revisions[d.ID], uses) {
			users = append(users, d)
		}
	}
	return users
}

// UsesSecret tests whether a revision refers to a secret.
func UsesSecret(s *ent.Secret) func(*ent.Revision) bool {
	return func(r *ent.Revision) bool { return r.ProjectID == s.ProjectID && slices.Contains(r.Secrets, s.Name) }
}

// LiveReplicas returns the replicas of some deployments that have not ended.
func LiveReplicas(ctx context.Context, v View, deployments ...uuid.UUID) ([]*ent.Replica, error) {
	return Replicas.where(ctx, v, clause("terminated_at IS NULL AND ?", in(v.dialect, clause("deployment_id"), deployments)))
}
