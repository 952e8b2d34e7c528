package models

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/ent/provider"
	"infergate/ent/revisionref"
	"infergate/ent/secret"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

var manageProviders = service.AdminRight("manage providers")

const standardKeyHeader = "Authorization"

// Provider is one as a caller gives it.
type Provider struct {
	Name         string  `json:"name"`
	ProjectID    *string `json:"projectId,omitzero"`
	BaseURL      string  `json:"baseUrl"`
	APIKeySecret *string `json:"apiKeySecret,omitzero"`
	APIKeyHeader *string `json:"apiKeyHeader,omitzero"`
}

// PlanProvider works out an apply, and writes nothing.
func (s *Service) PlanProvider(ctx context.Context, in Provider) (service.Preview, error) {
	return service.Plan(ctx, s.deps, manageProviders, in, previewProvider)
}

// ApplyProvider makes the provider of this name exactly the input, or creates it.
func (s *Service) ApplyProvider(ctx context.Context, in Provider) (service.Applied[ent.Provider], error) {
	return service.Apply(ctx, s.deps, manageProviders, in, previewProvider, func(w service.Writer, row *ent.Provider, isNew bool) (*ent.Provider, error) {
		if isNew {
			return w.Tx.Provider.Create().SetID(row.ID).SetProjectID(row.ProjectID).SetName(row.Name).SetCreatedAt(w.Tx.Now).SetUpdatedAt(w.Tx.Now).
				SetBaseURL(row.BaseURL).SetAPIKeyHeader(row.APIKeyHeader).SetNillableAPIKeySecret(row.APIKeySecret).Save(ctx)
		}
		update := w.Tx.Provider.UpdateOneID(row.ID).SetBaseURL(row.BaseURL).SetAPIKeyHeader(row.APIKeyHeader).SetUpdatedAt(w.Tx.Now)
		service.SetOrClear(row.APIKeySecret, update.Mutation().SetAPIKeySecret, update.Mutation().ClearAPIKeySecret)
		return update.Save(ctx)
	})
}

func previewProvider(ctx context.Context, r service.Reader, in Provider) (preview service.Preview, _ error) {
	row, err := in.resolve(ctx, r)
	if err != nil {
		return preview, err
	}
	old, err := r.DB.Provider.Query().Where(provider.ProjectID(row.ProjectID), provider.Name(row.Name)).Only(ctx)
	if err == nil {
		row.ID, row.CreatedAt, row.UpdatedAt = old.ID, old.CreatedAt, old.UpdatedAt
		preview.Before, err = ProviderDocument(ctx, r, old)
	}
	if ent.MaskNotFound(err) != nil {
		return preview, fmt.Errorf("read the provider: %w", err)
	}
	preview.Planned = query.Planned{Name: row.Name, Project: row.ProjectID, Row: row}
	preview.After, err = ProviderDocument(ctx, r, row)
	return preview, err
}

func (in Provider) resolve(ctx context.Context, r service.Reader) (*ent.Provider, error) {
	var p fault.Problems
	row := &ent.Provider{ID: uuid.Must(uuid.NewV7()), APIKeyHeader: standardKeyHeader}
	var err error
	row.Name, err = spec.CleanName(in.Name)
	p.Merge("name", err)
	row.BaseURL, err = cleanBaseURL(in.BaseURL)
	p.Merge("baseUrl", err)
	if in.APIKeyHeader != nil {
		switch name := strings.TrimSpace(*in.APIKeyHeader); {
		case !httpguts.ValidHeaderFieldName(name):
			p.Add("apiKeyHeader", "is %q, but must be only the name of a header, such as x-api-key", name)
		case in.APIKeySecret == nil && !strings.EqualFold(name, row.APIKeyHeader):
			p.Add("apiKeyHeader", "has no effect without apiKeySecret; give that too, or remove this")
		default:
			row.APIKeyHeader = http.CanonicalHeaderKey(name)
		}
	}
	project, err := r.Project(ctx, "projectId", in.ProjectID)
	if p.Merge("", err); err == nil {
		if row.ProjectID = project.ID; in.APIKeySecret != nil {
			row.APIKeySecret = new(strings.TrimSpace(*in.APIKeySecret))
			p.Merge("apiKeySecret", checkProviderSecret(ctx, r, project.ID, *row.APIKeySecret))
		}
	}
	return row, p.Err()
}

func cleanBaseURL(text string) (string, error) {
	text = strings.TrimRight(strings.TrimSpace(text), "/")
	u, err := url.Parse(text)
	switch {
	case err == nil && (u.User != nil || u.RawQuery != ""): // it is not quoted, as that may be a key
		return "", fault.New(fault.BadInput, "has a login or a query, which every VIEWER could read; put the key in a secret, and name that in apiKeySecret")
	case err != nil || u.Hostname() == "" || u.Fragment != "" || u.Scheme != "https" && u.Scheme != "http":
		return "", fault.New(fault.BadInput, "must be a URL as an OpenAI client would take it, such as https://api.example.com/v1")
	case strings.HasSuffix(u.Path, "/completions") || strings.HasSuffix(u.Path, "/messages"):
		return "", fault.New(fault.BadInput, "is %q, which is one route; give the URL that the routes begin with, such as https://api.example.com/v1", text)
	}
	return text, nil
}

// checkProviderSecret refuses a secret that a MEMBER could read, by having a replica print it.
func checkProviderSecret(ctx context.Context, r service.Reader, project uuid.UUID, name string) error {
	row, err := r.DB.Secret.Query().Where(secret.ProjectID(project), secret.Name(name)).Only(ctx)
	if ent.IsNotFound(err) {
		return fault.New(fault.NotFound, "must name a secret of the project, and is not the key itself; store that with setProjectSecret first")
	} else if err != nil {
		return fmt.Errorf("read the secret: %w", err)
	}
	value, err := r.Store.Unseal(row)
	if err != nil {
		return err
	}
	if err := CheckProviderKey(value); err != nil {
		return fault.New(fault.BadInput, "is a secret whose value %v", err)
	}
	var referring []uuid.UUID
	err = r.DB.RevisionRef.Query().Where(revisionref.ProjectID(project), revisionref.Item(name)).Unique(true).Select(revisionref.FieldDeploymentID).Scan(ctx, &referring)
	if err != nil {
		return fmt.Errorf("read the revisions' references: %w", err)
	}
	names, err := r.DB.Deployment.Query().Where(deployment.IDIn(referring...), deployment.DestroyedAtIsNil()).Select(deployment.FieldName).Strings(ctx)
	if len(names) > 0 {
		return fault.New(fault.Conflict, "is %q, which revisions of %s name, so replicas can read it; give the provider a secret of its own", name, service.ListNames(names))
	}
	return err
}

// CheckProviderKey refuses a secret's value that no header could carry.
func CheckProviderKey(value string) error {
	if key := strings.TrimSpace(value); key == "" || !httpguts.ValidHeaderFieldValue(key) {
		return fault.New(fault.BadInput, "must be one line, and not empty, to be a provider's key")
	}
	return nil
}

// SecretUsers returns the providers whose key is in a secret of a project.
func SecretUsers(ctx context.Context, r service.Reader, project uuid.UUID, name string) ([]*ent.Provider, error) {
	users, err := r.DB.Provider.Query().Where(provider.ProjectID(project), provider.APIKeySecret(name)).Order(provider.ByName()).All(ctx)
	for _, planned := range query.Providers.PlannedRows(r.View, "") {
		users = slices.DeleteFunc(users, func(stored *ent.Provider) bool { return stored.ID == planned.ID })
		if planned.ProjectID == project && planned.APIKeySecret != nil && *planned.APIKeySecret == name {
			users = append(users, planned)
		}
	}
	return users, err
}

// DeleteProvider removes a provider that is no virtual model's target.
func (s *Service) DeleteProvider(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, manageProviders, query.Providers, service.One(ref), func(w service.Writer, row *ent.Provider) error {
		if err := CheckNoTarget(ctx, w.Reader, "provider", row.ProjectID, row.ID); err != nil {
			return err
		}
		return w.Tx.Provider.DeleteOne(row).Exec(ctx)
	})
}
