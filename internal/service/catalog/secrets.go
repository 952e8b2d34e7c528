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

var manageSecrets = service.MemberRight("manage secrets")

// Secret sets a project's secret.
type Secret struct {
	ProjectID *string
	Name      string
	Value     string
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
		sealed := w.Store.Seal(project.ID, name, in.Value)
		old, err := w.Tx.Secret.Query().Where(secret.ProjectID(project.ID), secret.Name(name)).Only(ctx)
		switch {
		case ent.IsNotFound(err):
			return w.Tx.Secret.Create().SetProjectID(project.ID).SetName(name).SetSealed(sealed).SetCreatedAt(w.Tx.Now).SetUpdatedAt(w.Tx.Now).Save(ctx)
		case err != nil:
			return nil, fmt.Errorf("read the secret: %w", err)
		}
		return old.Update().SetSealed(sealed).SetUpdatedAt(w.Tx.Now).Save(ctx)
	})
	if err != nil {
		return nil, err
	}
	// This goes on if the caller hangs up, which also closes the budget of the caller's answer.
	return row, s.tellUsers(share.WithBudget(context.WithoutCancel(ctx), nil), row)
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

// DeleteSecret deletes a secret that no deployment uses.
func (s *Service) DeleteSecret(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, manageSecrets, query.Secrets, service.One(ref), func(w service.Writer, row *ent.Secret) error {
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
