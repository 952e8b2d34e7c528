package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/provider"
	"infergate/ent/secret"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/models"
	"infergate/internal/share"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

var (
	manageSecrets       = service.MemberRight("manage secrets")
	manageLockedSecrets = service.AdminRight("lock a secret, or change one that is locked")
)

// Secret sets a project's secret.
type Secret struct {
	ProjectID *string
	Name      string
	Value     string
	Locked    *bool
}

// maxSecretBytes keeps a value within what the kernel allows for one variable.
const maxSecretBytes = 64 << 10

// SetSecret stores a value, encrypted. Replicas get it as they next start.
func (s *Service) SetSecret(ctx context.Context, in Secret) (*ent.Secret, error) {
	row, err := service.Write(ctx, s.deps, manageSecrets, func(w service.Writer) (*ent.Secret, error) {
		var p fault.Problems
		name, err := spec.CleanName(in.Name)
		p.Merge("name", err)
		if len(in.Value) > maxSecretBytes {
			p.Add("value", "has %d bytes, but a variable can hold %d; mount a folder for more", len(in.Value), maxSecretBytes)
		}
		project, err := w.Project(ctx, "projectId", in.ProjectID)
		p.Merge("", err)
		if p.Err() != nil {
			return nil, p.Err()
		}
		if err := passToProviders(ctx, w, project.ID, name, in.Value); err != nil {
			return nil, err
		}
		return saveSecret(ctx, w, &ent.Secret{ProjectID: project.ID, Name: name}, in)
	})
	if err != nil {
		return nil, err
	}
	// This goes on if the caller hangs up, which also closes the budget of the caller's answer.
	return row, s.tellUsers(share.WithBudget(context.WithoutCancel(ctx), nil), row)
}

func saveSecret(ctx context.Context, w service.Writer, row *ent.Secret, in Secret) (*ent.Secret, error) {
	old, err := w.Tx.Secret.Query().Where(secret.ProjectID(row.ProjectID), secret.Name(row.Name)).Only(ctx)
	if ent.MaskNotFound(err) != nil {
		return nil, fmt.Errorf("read the secret: %w", err)
	}
	wasLocked := old != nil && old.Locked
	locked := *cmp.Or(in.Locked, &wasLocked)
	if err := w.Require(manageLockedSecrets); err != nil && (locked || wasLocked) {
		return nil, err
	}
	sealed, err := w.Tx.SealSecret(ctx, row.ProjectID, row.Name, in.Value)
	if err != nil {
		return nil, err
	}
	if w.Audit(row, spec.Change{Path: "value", To: spec.Hidden}); locked != wasLocked {
		w.Audit(row, spec.Change{Path: "locked", From: wasLocked, To: locked})
	}
	if old == nil {
		return w.Tx.Secret.Create().SetProjectID(row.ProjectID).SetName(row.Name).SetSealed(sealed).SetLocked(locked).SetCreatedAt(w.Tx.Now).SetUpdatedAt(w.Tx.Now).Save(ctx)
	}
	return old.Update().SetSealed(sealed).SetLocked(locked).SetUpdatedAt(w.Tx.Now).Save(ctx)
}

var manageProviderSecrets = service.AdminRight("set or delete a provider's secret")

// passToProviders has the gateways read a secret again, if it is a provider's key.
func passToProviders(ctx context.Context, w service.Writer, project uuid.UUID, name, value string) error {
	providers, err := models.SecretUsers(ctx, w.Reader, project, name)
	if len(providers) == 0 {
		return err
	}
	if err := cmp.Or(w.Require(manageProviderSecrets), fault.Under("value", models.CheckProviderKey(value))); err != nil {
		return err
	}
	return w.Tx.Provider.Update().Where(provider.ProjectID(project), provider.APIKeySecret(name)).SetUpdatedAt(w.Tx.Now).Exec(ctx)
}

// usersPerWrite keeps the lock short, however many deployments use a secret.
const usersPerWrite = 20

// tellUsers records an event for each deployment that uses a secret, which has the controller pass the value on.
// If a crash comes first, the next leader does so anyway.
func (s *Service) tellUsers(ctx context.Context, row *ent.Secret) error {
	r, err := service.Read(ctx, s.deps, manageSecrets)
	if err != nil {
		return err
	}
	users, err := query.SecretUsers(ctx, r.View, row)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(users[row.ID], usersPerWrite) {
		_, err := service.Write(ctx, s.deps, manageSecrets, func(w service.Writer) (_ struct{}, err error) {
			for i := 0; i < len(some) && err == nil; i++ {
				err = w.Record(ctx, some[i], "SecretChanged", "Set the secret %q. Replicas get it as they next start.", row.Name)
			}
			return struct{}{}, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Lock says whether only an ADMIN can change a secret.
type Lock struct {
	ID     string
	Locked bool
}

// LockSecret locks or unlocks a secret, and leaves its value.
func (s *Service) LockSecret(ctx context.Context, in Lock) (*ent.Secret, error) {
	return service.Write(ctx, s.deps, manageLockedSecrets, func(w service.Writer) (*ent.Secret, error) {
		row, err := service.Find(ctx, w.View, query.Secrets, "id", in.ID)
		if err != nil || row.Locked == in.Locked {
			return row, err
		}
		w.Audit(row, spec.Change{Path: "locked", From: row.Locked, To: in.Locked})
		return w.Tx.Secret.UpdateOne(row).SetLocked(in.Locked).Save(ctx)
	})
}

// DeleteSecret deletes a secret that no deployment uses.
func (s *Service) DeleteSecret(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, manageSecrets, query.Secrets, service.One(ref), func(w service.Writer, row *ent.Secret) error {
		if err := w.Require(manageLockedSecrets); err != nil && row.Locked {
			return err
		}
		if providers, err := models.SecretUsers(ctx, w.Reader, row.ProjectID, row.Name); err != nil {
			return err
		} else if len(providers) > 0 {
			return cmp.Or[error](w.Require(manageProviderSecrets),
				fault.At(fault.Conflict, "id", "is the key of the provider %q; give that another secret, or delete it, first", providers[0].Name))
		}
		users, err := query.SecretUsers(ctx, w.View, row)
		if err != nil {
			return err
		}
		if err := checkUnused("secret", users[row.ID]); err != nil {
			return err
		}
		return w.Tx.Secret.DeleteOne(row).Exec(ctx)
	})
}

// SecretValue returns that of a secret which a MEMBER could read through a replica too.
func SecretValue(ctx context.Context, r service.Reader, project uuid.UUID, name string) (string, error) {
	if err := checkSecret(ctx, r, project, name); err != nil {
		return "", err
	}
	row, err := r.DB.Secret.Query().Where(secret.ProjectID(project), secret.Name(name)).Only(ctx)
	if err != nil {
		return "", fmt.Errorf("read the secret: %w", err)
	}
	return r.Store.Unseal(row)
}
