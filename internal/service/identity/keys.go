package identity

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/revision"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

var manageKeys = service.AdminRight("manage API keys")

// NewKey asks for an API key.
type NewKey struct {
	UserName  string
	Role      spec.CallerRole
	ProjectID *string
	ExpiresAt *time.Time
	Limits
}

// KeyUpdate changes an API key.
type KeyUpdate struct {
	ID        string
	ExpiresAt service.Patch[*time.Time]
	LimitsUpdate
}

// IssuedKey has an API key's text, which is never stored.
type IssuedKey struct {
	APIKey *ent.Key
	Key    string
}

// CreateKey makes an API key.
func (s *Service) CreateKey(ctx context.Context, in NewKey) (IssuedKey, error) {
	return service.Write(ctx, s.deps, manageKeys, func(w service.Writer) (IssuedKey, error) {
		var p fault.Problems
		user, err := spec.CleanName(in.UserName)
		p.Merge("userName", err)
		checkExpiry(&p, in.ExpiresAt, w.Tx.Now)
		text := access.NewKey()
		in.check(&p, w.Caller)
		create := createKey(w, text, user, in.Role)
		in.writeTo(create.Mutation(), w.Caller, true)
		if in.ExpiresAt != nil {
			create.SetExpiresAt(in.ExpiresAt.Truncate(time.Microsecond))
		}
		switch {
		case in.Role == spec.Admin && in.ProjectID != nil:
			p.Add("projectId", "would not limit an ADMIN, who acts in every project; remove it, or choose the role MEMBER")
		case in.Role != spec.Admin && in.ProjectID == nil:
			p.Add("projectId", "is missing; the key of a %s is for one project", in.Role)
		case in.ProjectID != nil:
			row, err := w.Project(ctx, "projectId", in.ProjectID)
			p.Merge("", err)
			if err == nil {
				create.SetProjectID(row.ID)
			}
		}
		if err := p.Err(); err != nil {
			return IssuedKey{}, err
		}
		row, err := create.Save(ctx)
		return IssuedKey{row, text}, err
	})
}

func createKey(w service.Writer, text, user string, role spec.CallerRole) *ent.KeyCreate {
	return w.Tx.Key.Create().SetHash(store.Hash(text)).SetPrefix(prefix(text)).SetUserName(user).SetRole(role).
		SetMakerID(w.Caller.KeyID).SetCreatedAt(w.Tx.Now)
}

// UpdateKey changes a key's expiry and limits. Its text and role stay.
func (s *Service) UpdateKey(ctx context.Context, in KeyUpdate) (*ent.Key, error) {
	return service.Write(ctx, s.deps, manageKeys, func(w service.Writer) (*ent.Key, error) {
		row, err := service.Find(ctx, w.View, query.Keys, "id", in.ID)
		if err != nil {
			return nil, err
		}
		var p fault.Problems
		limits := in.applyTo(Limits{RequestsPerMinute: row.RequestsPerMinute, TokensPerMinute: row.TokensPerMinute, MaxConcurrency: row.MaxConcurrency})
		limits.check(&p, w.Caller)
		checkExpiry(&p, in.ExpiresAt.Value, w.Tx.Now)
		if err := p.Err(); err != nil {
			return nil, err
		}
		update := w.Tx.Key.UpdateOne(row)
		if in.ExpiresAt.Set {
			service.SetOrClear(in.ExpiresAt.Value, func(at time.Time) { update.SetExpiresAt(at.Truncate(time.Microsecond)) }, update.Mutation().ClearExpiresAt)
		}
		limits.writeTo(update.Mutation(), w.Caller, in.Priority.Set)
		return update.Save(ctx)
	})
}

// DeleteKey revokes an API key. That of a deployment's replicas is replaced by a new one.
func (s *Service) DeleteKey(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, manageKeys, query.Keys, service.One(ref), func(w service.Writer, row *ent.Key) error {
		w.MarkRevocation()
		if err := w.Tx.Key.DeleteOne(row).Exec(ctx); err != nil {
			return err
		}
		// Only the key of a deployment's replicas is derived from its ID.
		if row.Hash != store.Hash(w.Store.Credential(row.ID)) {
			return nil
		}
		return replaceReplicasKey(ctx, w, row)
	})
}

// replaceReplicasKey gives a new key to the replicas that had the revoked one, if they still need one.
func replaceReplicasKey(ctx context.Context, w service.Writer, revoked *ent.Key) error {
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
		return createKey(w, w.Store.Credential(id), store.ReplicasUser(d), spec.Viewer).SetID(id).SetProjectID(d.ProjectID).Exec(ctx)
	case !needed && row != nil:
		return w.Tx.Key.DeleteOne(row).Exec(ctx)
	}
	return nil
}
