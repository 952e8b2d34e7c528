package identity

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/revision"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store"
)

// replaceReplicasKey gives a new key to the replicas that had the revoked one, if they still need one.
func replaceReplicasKey(ctx context.Context, w service.Writer, revoked *ent.Key) error {
	if w.Store.ReplicasKeyText(revoked) == "" {
		return nil
	}
	d, err := w.Tx.Deployment.Query().Where(deployment.ProjectID(revoked.ProjectID), deployment.DestroyedAtIsNil(),
		deployment.Prefix(strings.TrimPrefix(revoked.UserName, store.ReplicasUserPrefix))).First(ctx)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	if needed, err := needsReplicasKey(ctx, w, d); !needed {
		return err
	}
	if err := SyncReplicasKey(ctx, w, d); err != nil {
		return err
	}
	return w.Record(ctx, d, "KeyReplaced", "Revoked the replicas' API key. They get a new one as they next start.")
}

func needsReplicasKey(ctx context.Context, w service.Writer, d *ent.Deployment) (bool, error) {
	needed, err := w.Tx.Revision.Query().Where(revision.IDIn(d.State.InUse()...), revision.Credentials(true)).Exist(ctx)
	if err != nil {
		return false, fmt.Errorf("read the revisions in use: %w", err)
	}
	return needed && d.Live, nil
}

// SyncReplicasKey creates or deletes the API key of a deployment's replicas, so that it exists only while a
// revision in use asks for one.
func SyncReplicasKey(ctx context.Context, w service.Writer, d *ent.Deployment) error {
	needed, err := needsReplicasKey(ctx, w, d)
	if err != nil {
		return err
	}
	row, err := w.Store.ReplicasKey(ctx, w.DB, d)
	switch {
	case err != nil:
		return err
	case needed && row == nil:
		id := uuid.New()
		text, err := w.Tx.NewReplicasKey(ctx, id)
		if err != nil {
			return err
		}
		return createKey(w, text, store.ReplicasUser(d), spec.Viewer).SetID(id).SetProjectID(d.ProjectID).Exec(ctx)
	case !needed && row != nil:
		return w.Tx.Key.DeleteOne(row).Exec(ctx)
	}
	return nil
}
