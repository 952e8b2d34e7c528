package catalog

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/secret"
	"infergate/internal/fault"
	"infergate/internal/service"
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
	return service.Write(ctx, s.deps, manageSecrets, func(w service.Writer) (*ent.Secret, error) {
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
		sealed := w.Store.Seal(project.ID, name, in.Value)
		old, err := w.Tx.Secret.Query().Where(secret.ProjectID(project.ID), secret.Name(name)).Only(ctx)
		switch {
		case ent.IsNotFound(err):
			return w.Tx.Secret.Create().SetProjectID(project.ID).SetName(name).SetSealed(sealed).SetCreatedAt(w.Tx.Now).SetUpdatedAt(w.Tx.Now).Save(ctx)
		case err != nil:
			return nil, fmt.Errorf("read the secret: %w", err)
		}
		users, err := query.SecretUsers(ctx, w.View, old)
		if err != nil {
			return nil, err
		}
		for _, row := range users[old.ID] {
			if err := w.Record(ctx, row, "SecretChanged", "Set the secret %q. Replicas get it as they next start.", name); err != nil {
				return nil, err
			}
		}
		return old.Update().SetSealed(sealed).SetUpdatedAt(w.Tx.Now).Save(ctx)
	})
}

// DeleteSecret deletes a secret that no deployment uses.
func (s *Service) DeleteSecret(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, manageSecrets, query.Secrets, service.One(ref), func(w service.Writer, row *ent.Secret) error {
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
