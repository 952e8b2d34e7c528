package deployments

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/image"
	"infergate/ent/replica"
	"infergate/ent/revision"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
)

func (r reader) latestRevision(ctx context.Context, row *ent.Deployment) (*ent.Revision, error) {
	id := row.State.Latest()
	if id == uuid.Nil {
		return nil, nil
	}
	latest, err := r.DB.Revision.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read the latest revision: %w", err)
	}
	return latest, nil
}

// revisionOf returns one of a deployment's revisions, by the ID or the number in a field.
func (r reader) revisionOf(ctx context.Context, row *ent.Deployment, at fault.Path, ref string) (*ent.Revision, error) {
	id, _ := spec.ParseID(ref)
	number, _ := strconv.Atoi(strings.TrimSpace(ref))
	found, err := r.DB.Revision.Query().Where(revision.DeploymentID(row.ID), revision.Or(revision.ID(id), revision.Number(number))).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, fault.At(fault.NotFound, at, "is %q, but the deployment %q has no such revision; give the ID or number of one of its `revisions`", ref, row.Name)
	}
	return found, err
}

// reuseRevision drops the draft's new revision if the deployment has it already, which makes applying idempotent.
func reuseRevision(ctx context.Context, d *draft) error {
	if d.revision == nil || d.isNew {
		return nil
	}
	history, err := d.history(ctx)
	if err != nil {
		return err
	}
	next, state := d.revision, d.row.State
	if d.latest != nil && next.equals(d.latest) {
		// The revision runs already, so its warnings need not be acknowledged again.
		for i := range d.warnings {
			d.warnings[i].Blocking = false
		}
		if next.rendersDifferently(d.latest) {
			d.warn("RENDERING_CHANGED", false, "Revision %d is as asked, but would be rendered differently now, as defaults or the "+
				"resource group have changed. addRevision picks that up.", d.latest.Number)
		}
		if d.revision, d.activate = nil, false; state.GivenUp != nil {
			d.warn("REVISION_GIVEN_UP", false, "Revision %d is as asked, but failed to start. Applying it tries it again.", d.latest.Number)
			d.reactivate, d.activate = d.latest, true
		}
		return nil
	}
	d.servedBefore = slices.ContainsFunc(history, func(old *ent.Revision) bool { return state.WasCurrent(old.ID) && next.equals(old) })
	for _, old := range history {
		rolledBack := state.WasRolledBack(old.ID)
		if !next.equals(old) || (old.ID != state.Current && !rolledBack) {
			continue
		}
		if rolledBack {
			d.warn("PREVIOUSLY_ROLLED_BACK", true, "This is revision %d, which was rolled back.", old.Number)
		}
		d.revision, d.reactivate = nil, old
		break
	}
	return nil
}

// equals reports whether a stored revision had the same input, or resolved to the same spec.
func (n *draftRevision) equals(old *ent.Revision) bool {
	return len(spec.Diff(old.Given, n.input.Revision)) == 0 || len(spec.Diff(old.Spec, n.Spec)) == 0
}

func (n *draftRevision) rendersDifferently(old *ent.Revision) bool {
	in := n.input
	in.Number, in.Revision.Runtime.ServedModelName = old.Number, old.Spec.Runtime.ServedModelName
	again, err := deployer.Build(in)
	return err != nil || len(spec.Diff(old.Templates, again.Templates)) > 0
}

func insertRevision(ctx context.Context, w service.Writer, row *ent.Deployment, n *draftRevision) (*ent.Revision, error) {
	var folders []uuid.UUID
	for _, id := range slices.Sorted(maps.Keys(n.input.Folders)) {
		folders = append(folders, uuid.MustParse(id))
	}
	create := w.Tx.Revision.Create().SetProjectID(row.ProjectID).SetDeploymentID(row.ID).SetNumber(n.number).
		SetCreatedAt(w.Tx.Now).SetCreatedBy(w.Caller.Name).
		SetGiven(n.input.Revision).SetSpec(n.Spec).SetTemplates(n.Templates).
		SetEngine(n.Engine).SetServedName(n.ServedName).SetAdapters(n.Adapters).SetResourceGroup(n.input.Group.Name).
		SetFolders(folders).SetSecrets(n.Secrets).SetCredentials(n.Credentials).
		SetSlots(n.Slots).SetClusterMode(n.ClusterMode).SetClusterSize(n.ClusterSize)
	if n.Model != "" {
		create.SetModel(n.Model)
	}
	if id := n.Spec.ModelMount.FolderID; id != nil {
		create.SetModelFolderID(uuid.MustParse(*id))
	}
	if n.Image != "" {
		known, err := w.Tx.Image.Query().Where(image.Reference(n.Image)).Only(ctx)
		if ent.IsNotFound(err) {
			known, err = w.Tx.Image.Create().SetReference(n.Image).SetCreatedAt(w.Tx.Now).Save(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("register the image: %w", err)
		}
		create.SetImageID(known.ID)
	}
	return create.Save(ctx)
}

// trimHistory keeps the newest revisions up to the limit, and besides them any that is in use.
func trimHistory(ctx context.Context, w service.Writer, row *ent.Deployment) error {
	limit := row.Options.RevisionHistoryLimit
	if row.RevisionsMade <= limit {
		return nil
	}
	running, err := w.Tx.Replica.Query().Where(replica.DeploymentID(row.ID), replica.TerminatedAtIsNil()).Select(replica.FieldRevisionID).All(ctx)
	if err != nil {
		return fmt.Errorf("read the replicas: %w", err)
	}
	inUse := row.State.InUse()
	for _, r := range running {
		inUse = append(inUse, r.RevisionID)
	}
	_, err = w.Tx.Revision.Delete().
		Where(revision.DeploymentID(row.ID), revision.NumberLTE(row.RevisionsMade-limit), revision.IDNotIn(inUse...)).Exec(ctx)
	if err != nil {
		return fmt.Errorf("trim the history: %w", err)
	}
	return nil
}

// history returns the deployment's revisions, the newest first.
func (d *draft) history(ctx context.Context) ([]*ent.Revision, error) {
	if d.revisions != nil {
		return d.revisions, nil
	}
	rows, err := d.DB.Revision.Query().Where(revision.DeploymentID(d.row.ID)).Order(ent.Desc(revision.FieldNumber)).All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the revisions: %w", err)
	}
	d.revisions = rows
	return rows, nil
}
