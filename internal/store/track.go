package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/hook"
	"infergate/internal/spec"
)

// track has the transaction notice the writes that callers' rights depend on, so that no writer can forget to.
func (tx *Tx) track() {
	tx.Use(func(next ent.Mutator) ent.Mutator {
		return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
			result, err := next.Mutate(ctx, m)
			tx.wrote = tx.wrote || result != 0 // a statement for many rows returns how many it has found
			return result, err
		})
	})
	tx.AccessToken.Use(tx.trackRows)
	tx.Key.Use(tx.trackRows)
	tx.Project.Use(tx.trackRows)
	tx.VirtualModel.Use(tx.trackRows)
	tx.Provider.Use(tx.trackRows)
	tx.Deployment.Use(hook.On(tx.trackNames, ent.OpUpdateOne))
}

// trackRows notes the IDs of the rows that a mutation writes.
func (tx *Tx) trackRows(next ent.Mutator) ent.Mutator {
	return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
		rows := m.(interface {
			ID() (uuid.UUID, bool)
			IDs(context.Context) ([]uuid.UUID, error)
		})
		if id, one := rows.ID(); one {
			tx.rows = append(tx.rows, id)
		} else {
			ids, err := rows.IDs(ctx)
			if err != nil {
				return nil, err
			}
			tx.rows = append(tx.rows, ids...)
		}
		tx.keysChanged = tx.keysChanged || m.Type() == ent.TypeKey || m.Type() == ent.TypeProject
		return next.Mutate(ctx, m)
	})
}

// trackNames records the name that a deployment gives up when it is renamed or deleted.
func (tx *Tx) trackNames(next ent.Mutator) ent.Mutator {
	return hook.DeploymentFunc(func(ctx context.Context, m *ent.DeploymentMutation) (ent.Value, error) {
		name, named := m.Name()
		intent, _ := m.Intent()
		if !named && intent != spec.Delete {
			return next.Mutate(ctx, m)
		}
		id, _ := m.ID()
		old, err := tx.Deployment.Query().Where(deployment.ID(id)).Select(deployment.FieldName, deployment.FieldProjectID).Only(ctx)
		if err == nil && (old.Name != name || intent == spec.Delete) {
			err = tx.AddFormerName(ctx, old.ProjectID, old.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("record the deployment's former name: %w", err)
		}
		return next.Mutate(ctx, m)
	})
}

// AddFormerName keeps a project's requests for a name from a stranger's public deployment, for good. It touches that
// deployment, since the gateway keeps with it the projects whose requests it must not catch.
func (tx *Tx) AddFormerName(ctx context.Context, project uuid.UUID, name string) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO former_names (id, name, project_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
		uuid.Must(uuid.NewV7()), name, project)
	if err != nil {
		return err
	}
	public, err := tx.Deployment.Query().Where(deployment.Name(name), deployment.Public(true), deployment.Live(true)).IDs(ctx)
	for _, id := range public {
		tx.Touch(id)
	}
	return err
}
