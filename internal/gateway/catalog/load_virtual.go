package catalog

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/provider"
	"infergate/ent/secret"
	"infergate/ent/virtualmodel"
	"infergate/internal/access"
	"infergate/internal/store"
)

// virtualChanges are the arguments of Virtuals.Apply.
type virtualChanges struct {
	changed   []uuid.UUID
	models    []*VirtualModel
	providers []*Provider
}

func (l *Loader) loadVirtuals(ctx context.Context, changes store.Changes) (loaded virtualChanges, _ error) {
	all := changes.AllRows || len(changes.Rows) > batch
	if loaded.changed = changes.Rows; all {
		loaded.changed = l.catalog.Virtuals.ids()
	} else if len(changes.Rows) == 0 {
		return loaded, nil
	}
	err := l.store.Consistent(ctx, func(ctx context.Context, db *ent.Client) error {
		models, providers := db.VirtualModel.Query(), db.Provider.Query()
		if !all {
			models.Where(virtualmodel.IDIn(changes.Rows...))
			providers.Where(provider.IDIn(changes.Rows...))
		}
		rows, err := models.All(ctx)
		if err != nil {
			return err
		}
		for _, row := range rows {
			v := &VirtualModel{Resource: access.ResourceOfVirtualModel(row), Name: row.Name, CreatedAt: row.CreatedAt, Targets: row.Targets}
			v.InDefaultProject = row.ProjectID == l.store.DefaultProject()
			loaded.models = append(loaded.models, v)
		}
		loaded.providers, err = l.loadProviders(ctx, db, providers)
		return err
	})
	return loaded, err
}

func (l *Loader) loadProviders(ctx context.Context, db *ent.Client, query *ent.ProviderQuery) (all []*Provider, _ error) {
	rows, err := query.All(ctx)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		p := &Provider{ID: row.ID, Name: row.Name, KeyHeader: row.APIKeyHeader}
		if p.BaseURL, err = url.Parse(row.BaseURL); err != nil {
			return nil, fmt.Errorf("provider %s: %w", row.ID, err)
		}
		if all = append(all, p); row.APIKeySecret == nil {
			continue
		}
		sealed, err := db.Secret.Query().Where(secret.ProjectID(row.ProjectID), secret.Name(*row.APIKeySecret)).Only(ctx)
		if ent.MaskNotFound(err) != nil {
			return nil, err
		}
		if err == nil {
			p.Key, err = l.store.Unseal(sealed)
		}
		if p.Key = strings.TrimSpace(p.Key); err != nil {
			p.Problem = fmt.Sprintf("Its secret %q cannot be read. Set it again with setProjectSecret.", *row.APIKeySecret)
		}
	}
	return all, nil
}
