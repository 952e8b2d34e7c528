package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/revisionref"
	"infergate/internal/fault"
)

// SecretUsers returns, by each secret's ID, the deployments that run a revision with that secret or are about to.
// They are sorted by name.
func SecretUsers(ctx context.Context, v View, secrets ...*ent.Secret) (map[uuid.UUID][]*ent.Deployment, error) {
	var projects []uuid.UUID
	var names []string
	for _, s := range secrets {
		projects, names = append(projects, s.ProjectID), append(names, s.Name)
	}
	found, err := findReferrers(ctx, v, projects, names)
	users := map[uuid.UUID][]*ent.Deployment{}
	for _, s := range secrets {
		users[s.ID] = found.using(func(r *ent.Revision) bool { return r.ProjectID == s.ProjectID && slices.Contains(r.Secrets, s.Name) })
	}
	return users, err
}

// FolderUsers returns the deployments that run a revision with this folder or are about to, sorted by name.
func FolderUsers(ctx context.Context, v View, folder *ent.Folder) ([]*ent.Deployment, error) {
	found, err := findReferrers(ctx, v, []uuid.UUID{folder.ProjectID}, []string{folder.ID.String()})
	return found.using(func(r *ent.Revision) bool { return slices.Contains(r.Folders, folder.ID) }), err
}

// referrers are deployments that refer to something in any of their revisions, with the revisions that are in use.
type referrers struct {
	deployments []*ent.Deployment
	inUse       map[uuid.UUID][]*ent.Revision
}

// findReferrers looks for secrets by their names, or folders by their IDs. It reads no other deployment.
func findReferrers(ctx context.Context, v View, projects []uuid.UUID, items []string) (referrers, error) {
	var referring []uuid.UUID
	err := v.client.RevisionRef.Query().Where(revisionref.ProjectIDIn(projects...), revisionref.ItemIn(items...)).
		Unique(true).Select(revisionref.FieldDeploymentID).Scan(ctx, &referring)
	if err != nil {
		return referrers{}, fmt.Errorf("read the revisions' references: %w", err)
	}
	deployments, err := Deployments.Get(ctx, v, referring...)
	deployments = slices.DeleteFunc(deployments, func(d *ent.Deployment) bool { return d.DestroyedAt != nil })
	if err != nil {
		return referrers{}, err
	}
	slices.SortFunc(deployments, func(a, b *ent.Deployment) int { return strings.Compare(a.Name, b.Name) })
	var ids []uuid.UUID
	for _, d := range deployments {
		ids = append(ids, d.State.InUse()...)
	}
	revisions, err := Revisions.Get(ctx, v, ids...)
	found := referrers{deployments, map[uuid.UUID][]*ent.Revision{}}
	for _, r := range revisions {
		found.inUse[r.DeploymentID] = append(found.inUse[r.DeploymentID], r)
	}
	return found, err
}

// using returns the deployments with a revision in use that passes the test.
func (r referrers) using(uses func(*ent.Revision) bool) (users []*ent.Deployment) {
	for _, d := range r.deployments {
		if slices.ContainsFunc(r.inUse[d.ID], uses) {
			users = append(users, d)
		}
	}
	return users
}

// LastNamed returns the deployment that was last updated of all with this name, deleted ones too, or nil.
func LastNamed(ctx context.Context, v View, name string) (*ent.Deployment, error) {
	rows, err := Deployments.where(ctx, v, clause("id IN (SELECT id FROM deployments WHERE name = ? AND ? ORDER BY updated_at DESC LIMIT 1)",
		strings.TrimSpace(name), Deployments.visibleRows(v)))
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// LiveReplicas returns the replicas of some deployments that have not ended.
func LiveReplicas(ctx context.Context, v View, deployments ...uuid.UUID) ([]*ent.Replica, error) {
	return Replicas.where(ctx, v, clause("terminated_at IS NULL AND ?", in(v.dialect, clause("deployment_id"), deployments)))
}

// RevisionNumbered returns the ID of one of a deployment's revisions.
func RevisionNumbered(ctx context.Context, v View, deployment uuid.UUID, number int) (uuid.UUID, error) {
	rows, err := Revisions.where(ctx, v, clause("deployment_id = ? AND number = ?", deployment, number))
	if len(rows) == 0 {
		return uuid.Nil, cmp.Or[error](err, fault.New(fault.NotFound, "is %d, but the deployment has no such revision in its history; give its ID", number))
	}
	return rows[0].ID, nil
}
