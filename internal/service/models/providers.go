package models

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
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
	"infergate/internal/store"
	"infergate/internal/store/query"
)

var manageProviders = service.AdminRight("manage providers")

// Provider is one as a caller gives it.
type Provider struct {
	Name                       string
	ProjectID                  *string
	BaseURL                    string
	APIKeySecret, APIKeyHeader *string
}

// ProviderOutcome is a provider after an apply.
type ProviderOutcome struct {
	Row     *ent.Provider
	Changed bool
}

// ApplyProvider makes the provider of this name exactly the input, or creates it.
func (s *Service) ApplyProvider(ctx context.Context, in Provider) (ProviderOutcome, error) {
	return service.Write(ctx, s.deps, manageProviders, func(w service.Writer) (ProviderOutcome, error) {
		want, err := in.resolve(ctx, w.Reader)
		if err != nil {
			return ProviderOutcome{}, err
		}
		row, err := w.Tx.Provider.Query().Where(provider.ProjectID(want.ProjectID), provider.Name(want.Name)).Only(ctx)
		switch {
		case ent.IsNotFound(err):
			row, err = w.Tx.Provider.Create().SetProjectID(want.ProjectID).SetName(want.Name).SetCreatedAt(w.Tx.Now).SetUpdatedAt(w.Tx.Now).
				SetBaseURL(want.BaseURL).SetAPIKeyHeader(want.APIKeyHeader).SetNillableAPIKeySecret(want.APIKeySecret).Save(ctx)
		case err != nil:
		case row.BaseURL == want.BaseURL && row.APIKeyHeader == want.APIKeyHeader && store.SameJSON(row.APIKeySecret, want.APIKeySecret):
			return ProviderOutcome{Row: row}, nil
		default:
			update := w.Tx.Provider.UpdateOne(row).SetBaseURL(want.BaseURL).SetAPIKeyHeader(want.APIKeyHeader).SetUpdatedAt(w.Tx.Now)
			service.SetOrClear(want.APIKeySecret, update.Mutation().SetAPIKeySecret, update.Mutation().ClearAPIKeySecret)
			row, err = update.Save(ctx)
		}
		return ProviderOutcome{Row: row, Changed: true}, err
	})
}

func (in Provider) resolve(ctx context.Context, r service.Reader) (*ent.Provider, error) {
	var p fault.Problems
	row := &ent.Provider{APIKeyHeader: "Authorization"}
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
	return r.DB.Provider.Query().Where(provider.ProjectID(project), provider.APIKeySecret(name)).Order(provider.ByName()).All(ctx)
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
