package deployments

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/deploystate"
	"infergate/internal/service"
	"infergate/internal/service/identity"
	"infergate/internal/spec"
)

// committed is the result of a commit.
type committed struct {
	Outcome
	// revision is the one that was added, and rule the last one that was added or changed.
	revision *ent.Revision
	rule     *ent.Rule
}

// commit writes a draft that has passed review.
func commit(ctx context.Context, w service.Writer, d *draft) (committed, error) {
	c := committed{Outcome: Outcome{Deployment: d.row, Warnings: d.warnings}}
	changes := slices.Concat(d.changes, d.ruleChanges())
	if len(changes) == 0 && d.revision == nil && d.reactivate == nil && !d.sleep && !d.wake {
		return c, nil
	}
	c.Changes = d.allChanges()
	w.Audit(d.row, c.Changes...)
	var err error
	row, event := d.row, spec.Event{Reason: "Updated", Message: "Changed " + describe(changes) + "."}
	switch {
	case d.isNew:
		event = spec.Event{Reason: "Created", Message: fmt.Sprintf("Created the deployment %q.", d.settings.Metadata.Name)}
		if row, err = insertDeployment(ctx, w, d); err != nil {
			return c, fmt.Errorf("insert the deployment: %w", err)
		}
	case len(changes) == 0 && d.sleep:
		event = spec.Event{Reason: "Sleeping", Message: "Put the deployment to sleep."}
	case len(changes) == 0 && d.wake:
		event = spec.Event{Reason: "Woken", Message: "Woke the deployment."}
	case len(changes) == 1 && d.changed.counts:
		event.Reason = "Scaled"
	}
	if c.rule, err = saveRules(ctx, w, row, d); err != nil {
		return c, fmt.Errorf("save the rules: %w", err)
	}

	if !d.isNew && d.settings.revokes(settingsOf(row)) {
		w.MarkRevocation()
	}
	if err := d.share().Commit(ctx, w); err != nil {
		return c, fmt.Errorf("share the deployment: %w", err)
	}
	if err := keepTrialFile(ctx, w, d); err != nil {
		return c, err
	}
	update := w.Tx.Deployment.UpdateOneID(row.ID).SetNillableResourceGroup(d.row.ResourceGroup).SetNamespace(d.row.Namespace)
	d.settings.writeTo(update.Mutation())
	if d.changed.strategy {
		update.SetPolicyUpdatedAt(w.Tx.Now)
	}
	state := row.State
	recounted := d.wake || d.changed.counts
	if recounted {
		update.SetScaledAt(w.Tx.Now)
	}
	if d.sleep {
		state = state.Sleep()
	} else if recounted || d.settings.Scaling.IdleSeconds == nil {
		state = state.Wake()
	}

	next := d.reactivate
	if d.revision != nil {
		if c.revision, err = insertRevision(ctx, w, row, d.revision); err != nil {
			return c, fmt.Errorf("insert the revision: %w", err)
		}
		update.SetRevisionsMade(c.revision.Number)
		if d.activate {
			next = c.revision
		}
	}
	if next != nil {
		state.State, _ = state.Activate(next.ID, d.rolloutStrategy(), uuid.New(), w.Tx.Now)
	}
	if !d.isNew {
		event = d.withRevision(event, len(changes) > 0)
	}
	if c.Deployment, err = saveDeployment(ctx, w, update.SetState(state), event); err != nil {
		return c, err
	}
	c.Changed = true
	if next != nil {
		err = identity.SyncReplicasKey(ctx, w, c.Deployment)
	}
	return c, errors.Join(err, trimHistory(ctx, w, c.Deployment))
}

// withRevision returns an event about the revision that was added or activated, if any. It keeps e's message if
// settings changed too.
func (d *draft) withRevision(e spec.Event, settingsChanged bool) spec.Event {
	var reason, message string
	switch {
	case d.reactivate != nil:
		reason, message = "RevisionActivated", fmt.Sprintf("Activated revision %d.", d.reactivate.Number)
	case d.revision == nil:
		return e
	case d.activate:
		reason, message = "RevisionActivated", fmt.Sprintf("Added and activated revision %d.", d.revision.number)
	default:
		reason, message = "RevisionAdded", fmt.Sprintf("Added revision %d.", d.revision.number)
	}
	if settingsChanged {
		message += " " + e.Message
	}
	return spec.Event{Reason: reason, Message: message}
}

func insertDeployment(ctx context.Context, w service.Writer, d *draft) (*ent.Deployment, error) {
	now := w.Tx.Now
	create := w.Tx.Deployment.Create().SetID(d.row.ID).SetPrefix(d.row.Prefix).SetPolicyID(uuid.New()).
		SetProjectID(d.row.ProjectID).SetProjectName(d.row.ProjectName).SetDomainName(d.row.DomainName).
		SetIntent(spec.Run).SetStatus(spec.Pending).SetState(deploystate.State{}).SetVersion(0).
		SetCreatedUserID(w.Caller.UserID).SetCreatedBy(w.Caller.Name).
		SetCreatedAt(now).SetUpdatedAt(now).SetScaledAt(now).SetPolicyUpdatedAt(now)
	d.settings.writeTo(create.Mutation())
	return create.Save(ctx)
}

// saveDeployment ends every change that a caller makes to a deployment: its version rises, its status follows at
// once, and an event says who did what.
func saveDeployment(ctx context.Context, w service.Writer, update *ent.DeploymentUpdateOne, event spec.Event) (*ent.Deployment, error) {
	row, err := update.AddVersion(1).SetUpdatedAt(w.Tx.Now).Save(ctx)
	if err != nil {
		return nil, fmt.Errorf("update the deployment: %w", err)
	}
	if row, err = w.Tx.RefreshStatus(ctx, row); err != nil {
		return nil, err
	}
	return row, w.Record(ctx, row, event.Reason, "%s", event.Message)
}
