package identity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/accesstoken"
	"infergate/ent/key"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/models"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

var (
	manageKeys    = service.MemberRight("manage CALLER keys")
	manageAllKeys = service.AdminRight("manage API keys of any role but CALLER")
)

// NewKey asks for an API key.
type NewKey struct {
	UserName  string
	Role      spec.CallerRole
	ProjectID *string
	ExpiresAt *time.Time
	// Models is nil for all that the project may call.
	Models   []string
	PlanOnly *bool
	Limits
}

// KeyUpdate changes an API key.
type KeyUpdate struct {
	ID        string
	ExpiresAt service.Patch[*time.Time]
	Models    service.Patch[[]string]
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
		if err := w.Require(manageAllKeys); err != nil && in.Role != spec.ModelCaller {
			return IssuedKey{}, err
		}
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
		case in.Role != spec.Admin && in.ProjectID == nil && w.Caller.Is(spec.Admin):
			p.Add("projectId", "is missing; the key of a %s is for one project", in.Role)
		case in.Role != spec.Admin:
			row, err := w.Project(ctx, "projectId", in.ProjectID)
			p.Merge("", err)
			if err == nil {
				create.SetProjectID(row.ID)
			}
		}
		project, _ := create.Mutation().ProjectID()
		if in.Models != nil && p.Err() == nil {
			create.SetModels(resolveModels(ctx, w, &p, in.Role, project, in.Models))
		}
		if in.Role == spec.ModelCaller {
			p.Merge("", checkRoom(w, project))
		}
		if create.SetNillablePlanOnly(in.PlanOnly); in.PlanOnly != nil && *in.PlanOnly && in.Role != spec.Member && in.Role != spec.Admin {
			p.Add("planOnly", "has no effect on a %s, who cannot plan; remove it, or choose the role MEMBER", in.Role)
		}
		if err := p.Err(); err != nil {
			return IssuedKey{}, err
		}
		row, err := create.Save(ctx)
		if err == nil {
			w.Audit(row, spec.Diff(nil, auditedKey(row))...)
		}
		return IssuedKey{row, text}, err
	})
}

func resolveModels(ctx context.Context, w service.Writer, p *fault.Problems, role spec.CallerRole, project uuid.UUID, refs []string) []uuid.UUID {
	if role != spec.ModelCaller {
		p.Add("models", "would not limit a %s, who may call all of a project's models; remove it, or use a key of the role CALLER", role)
		return nil
	}
	ids, err := models.Callable(ctx, w.Reader, project, refs)
	p.Merge("models", err)
	return ids
}

func createKey(w service.Writer, text, user string, role spec.CallerRole) *ent.KeyCreate {
	return w.Tx.Key.Create().SetHash(store.Hash(text)).SetPrefix(prefix(text)).SetUserName(user).SetRole(role).
		SetMakerID(w.Caller.KeyID).SetCreatedBy(w.Caller.Name).SetCreatedAt(w.Tx.Now)
}

// UpdateKey changes a key's expiry, limits and models. Its text and role stay.
func (s *Service) UpdateKey(ctx context.Context, in KeyUpdate) (*ent.Key, error) {
	return service.Write(ctx, s.deps, manageKeys, func(w service.Writer) (*ent.Key, error) {
		row, err := service.Find(ctx, w.View, query.Keys, "id", in.ID)
		if err == nil {
			err = checkMaker(w.Caller, row.MakerID)
		}
		if err != nil {
			return nil, err
		}
		var p fault.Problems
		limits := in.applyTo(Limits{RequestsPerMinute: row.RequestsPerMinute, TokensPerMinute: row.TokensPerMinute, MaxConcurrency: row.MaxConcurrency, Budget: row.Budget})
		limits.check(&p, w.Caller)
		checkExpiry(&p, in.ExpiresAt.Value, w.Tx.Now)
		update := w.Tx.Key.UpdateOne(row)
		if in.Models.Value != nil {
			w.MarkRevocation()
			update.SetModels(resolveModels(ctx, w, &p, row.Role, row.ProjectID, in.Models.Value))
		} else if in.Models.Set {
			update.ClearModels()
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		if in.ExpiresAt.Set {
			service.SetOrClear(in.ExpiresAt.Value, func(at time.Time) { update.SetExpiresAt(at.Truncate(time.Microsecond)) }, update.Mutation().ClearExpiresAt)
		}
		limits.writeTo(update.Mutation(), w.Caller, in.Priority.Set)
		updated, err := update.Save(ctx)
		if err == nil {
			w.Audit(row, spec.Diff(auditedKey(row), auditedKey(updated))...)
		}
		return updated, err
	})
}

// DeleteKey revokes an API key. That of a deployment's replicas is replaced by a new one.
func (s *Service) DeleteKey(ctx context.Context, ref string) ([]uuid.UUID, error) {
	var made []uuid.UUID
	ids, err := service.DeleteAll(ctx, s.deps, manageKeys, query.Keys, service.One(ref), func(w service.Writer, row *ent.Key) (err error) {
		w.MarkRevocation()
		w.Audit(row, spec.Diff(auditedKey(row), nil)...)
		if err := w.Tx.Key.DeleteOne(row).Exec(ctx); err != nil {
			return err
		}
		if err := replaceReplicasKey(ctx, w, row); err != nil {
			return err
		}
		if row.Role == spec.Member && access.Limited(row) {
			made, err = deleteMadeBy(ctx, w, row.ID)
		}
		return err
	})
	return append(ids, made...), err
}

// deleteMadeBy revokes the credentials that a key with limits has made. They would be free of those limits otherwise.
func deleteMadeBy(ctx context.Context, w service.Writer, maker uuid.UUID) ([]uuid.UUID, error) {
	keys, err1 := w.Tx.Key.Query().Where(key.MakerID(maker)).All(ctx)
	tokens, err2 := w.Tx.AccessToken.Query().Where(accesstoken.MakerID(maker)).IDs(ctx)
	_, err3 := w.Tx.Key.Delete().Where(key.MakerID(maker)).Exec(ctx)
	_, err4 := w.Tx.AccessToken.Delete().Where(accesstoken.MakerID(maker)).Exec(ctx)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, fmt.Errorf("delete what the key has made: %w", err)
	}
	deleted := tokens
	for _, row := range keys {
		deleted = append(deleted, row.ID)
		if err := replaceReplicasKey(ctx, w, row); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}
