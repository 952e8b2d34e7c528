// Package webhooks has the writes of webhooks. Package notify sends their events.
package webhooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/secret"
	"infergate/ent/webhook"
	"infergate/internal/fault"
	"infergate/internal/notify"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

const (
	mostWebhooks = 200
	mostURLBytes = 4 << 10
)

var manageWebhooks = service.AdminRight("manage webhooks")

// Service changes webhooks.
type Service struct{ deps service.Deps }

// New returns a service.
func New(deps service.Deps) *Service { return &Service{deps} }

// Input is a webhook as a caller gives it.
type Input struct {
	Name      string   `json:"name"`
	ProjectID *string  `json:"projectId,omitzero"`
	URL       *string  `json:"url,omitzero"`
	URLSecret *string  `json:"urlSecret,omitzero"`
	Events    []string `json:"events,omitzero"`
}

// Document returns a stored webhook as an input, which has no URL.
func Document(ctx context.Context, r service.Reader, row *ent.Webhook) (in Input, err error) {
	in = Input{Name: row.Name, URLSecret: row.URLSecret, Events: row.Events}
	if row.ProjectID != uuid.Nil {
		in.ProjectID, err = r.ProjectName(ctx, row.ProjectID)
	}
	return in, err
}

// draft is a webhook as it is to be.
type draft struct {
	service.Preview
	row      *ent.Webhook
	endpoint store.Endpoint
}

func prepare(ctx context.Context, r service.Reader, in Input) (d draft, _ error) {
	var p fault.Problems
	name, err := spec.CleanName(in.Name)
	p.Merge("name", err)
	d.row = &ent.Webhook{ID: uuid.Must(uuid.NewV7()), Name: name, Events: cleanEvents(&p, in.Events)}
	if in.ProjectID != nil {
		project, err := r.Project(ctx, "projectId", in.ProjectID)
		if p.Merge("", err); err == nil {
			d.row.ProjectID = project.ID
		}
	}
	p.Merge("", d.loadStored(ctx, r))
	if err := p.Err(); err != nil {
		return d, err
	}
	stored := d.endpoint.URL
	if err := d.setURL(ctx, r, in); err != nil {
		return d, err
	}
	after, err := Document(ctx, r, d.row)
	if d.endpoint.URL != stored {
		after.URL = new(d.row.Host + " " + spec.Hidden)
	}
	d.Planned, d.After = query.Planned{Name: name, Row: d.row}, after
	return d, err
}

// loadStored takes over the ID and the endpoint of the webhook with the draft's name, if there is one.
func (d *draft) loadStored(ctx context.Context, r service.Reader) error {
	old, err := r.DB.Webhook.Query().Where(webhook.Name(d.row.Name)).Only(ctx)
	if ent.IsNotFound(err) {
		count, err := r.DB.Webhook.Query().Count(ctx)
		if count >= mostWebhooks {
			return fault.New(fault.LimitExceeded, "there are %d webhooks, which is the limit; delete some", count)
		}
		return err
	} else if err != nil {
		return fmt.Errorf("read the webhook: %w", err)
	}
	d.row.ID, d.row.CreatedAt, d.row.Host, d.row.URLSecret = old.ID, old.CreatedAt, old.Host, old.URLSecret
	if d.Before, err = Document(ctx, r, old); err == nil {
		d.endpoint, err = r.Store.Endpoint(old)
	}
	return err
}

// setURL quotes no URL in its errors.
func (d *draft) setURL(ctx context.Context, r service.Reader, in Input) (err error) {
	var text string
	at := fault.Path("url")
	switch {
	case in.URL != nil && in.URLSecret != nil:
		return fault.At(fault.BadInput, at, "cannot stand beside urlSecret; remove one or the other")
	case in.URL != nil:
		text = *in.URL
	case in.URLSecret != nil:
		at = "urlSecret"
		if text, err = lockedSecret(ctx, r, cmp.Or(d.row.ProjectID, r.Store.DefaultProject()), *in.URLSecret); err != nil {
			return fault.Under(at, err)
		}
	case d.Before == nil:
		return fault.At(fault.BadInput, at, "is missing; give it, or name a locked secret that has it in urlSecret")
	default:
		return nil
	}
	text = strings.TrimSpace(text)
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || len(text) > mostURLBytes {
		return fault.At(fault.BadInput, at, "must give a URL that begins with https:// or http://, of up to %d bytes", mostURLBytes)
	}
	d.endpoint.URL, d.row.Host, d.row.URLSecret = text, u.Host, in.URLSecret
	return nil
}

// lockedSecret refuses a secret by which a MEMBER could choose where the server sends requests.
func lockedSecret(ctx context.Context, r service.Reader, project uuid.UUID, name string) (string, error) {
	row, err := r.DB.Secret.Query().Where(secret.ProjectID(project), secret.Name(name)).Only(ctx)
	switch {
	case ent.IsNotFound(err):
		return "", fault.New(fault.NotFound, "must name a secret of the webhook's project, or of default if it has none; store the URL with setProjectSecret, and lock it")
	case err != nil:
		return "", fmt.Errorf("read the secret: %w", err)
	case !row.Locked:
		return "", fault.New(fault.BadInput, "is %q, which a MEMBER could change; lock it with lockProjectSecret", name)
	}
	return r.Store.Unseal(row)
}

func cleanEvents(p *fault.Problems, events []string) []string {
	if events == nil {
		return nil
	}
	if len(events) == 0 {
		p.Add("events", "is empty, so nothing would be sent; omit it for all events")
	}
	for i, event := range events {
		if !slices.Contains(notify.Events, event) {
			p.Add(fault.Path("events").Index(i), "is %q, but must be %s", event, fault.List("or", notify.Events))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(events)))
}

// Plan works out an apply, and writes nothing.
func (s *Service) Plan(ctx context.Context, in Input) (service.Preview, error) {
	return service.Plan(ctx, s.deps, manageWebhooks, in, func(ctx context.Context, r service.Reader, in Input) (service.Preview, error) {
		d, err := prepare(ctx, r, in)
		return d.Preview, err
	})
}

// Outcome is a webhook after a write. Secret is set only if the write has made it.
type Outcome struct {
	Row     *ent.Webhook
	Changed bool
	Secret  *string
}

// Apply makes the webhook of this name exactly the input, or creates it.
func (s *Service) Apply(ctx context.Context, in Input) (Outcome, error) {
	return service.Write(ctx, s.deps, manageWebhooks, func(w service.Writer) (o Outcome, _ error) {
		d, err := prepare(ctx, w.Reader, in)
		if err != nil || len(d.Changes()) == 0 {
			return Outcome{Row: d.row}, err
		}
		w.Audit(d.row, d.Changes()...)
		if o.Changed = true; d.Before == nil {
			d.endpoint.Secret = newSecret()
			o.Secret = &d.endpoint.Secret
		}
		o.Row, err = save(ctx, w, d)
		return o, err
	})
}

func save(ctx context.Context, w service.Writer, d draft) (*ent.Webhook, error) {
	row := d.row
	sealed, err := w.Tx.SealEndpoint(ctx, row.ID, d.endpoint)
	if err == nil && d.Before == nil {
		err = w.Tx.Webhook.Create().SetID(row.ID).SetName(row.Name).SetCreatedAt(w.Tx.Now).SetHost(row.Host).SetSealed(sealed).Exec(ctx)
	}
	if err != nil {
		return nil, err
	}
	update := w.Tx.Webhook.UpdateOneID(row.ID).SetHost(row.Host).SetSealed(sealed).SetEvents(row.Events)
	service.SetOrClear(row.URLSecret, update.Mutation().SetURLSecret, update.Mutation().ClearURLSecret)
	if row.ProjectID == uuid.Nil {
		return update.ClearProjectID().Save(ctx)
	}
	return update.SetProjectID(row.ProjectID).Save(ctx)
}

// newSecret has the form that Standard Webhooks gives.
func newSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// RenewSecret replaces the secret by which a webhook's events are signed.
func (s *Service) RenewSecret(ctx context.Context, ref string) (Outcome, error) {
	return service.Write(ctx, s.deps, manageWebhooks, func(w service.Writer) (Outcome, error) {
		row, err := service.Find(ctx, w.View, query.Webhooks, "id", ref)
		if err != nil {
			return Outcome{}, err
		}
		d := draft{row: row, Preview: service.Preview{Before: row}}
		if d.endpoint, err = w.Store.Endpoint(row); err != nil {
			return Outcome{}, err
		}
		w.Audit(row)
		d.endpoint.Secret = newSecret()
		row, err = save(ctx, w, d)
		return Outcome{row, true, &d.endpoint.Secret}, err
	})
}

// Test has an event sent to a webhook.
func (s *Service) Test(ctx context.Context, ref string) (*ent.Delivery, error) {
	return service.Write(ctx, s.deps, manageWebhooks, func(w service.Writer) (*ent.Delivery, error) {
		row, err := service.Find(ctx, w.View, query.Webhooks, "id", ref)
		if err != nil {
			return nil, err
		}
		w.Audit(row)
		text := fmt.Sprintf("This is a test of the webhook %s, by %s.", row.Name, w.Caller.Name)
		return notify.EnqueueFor(ctx, w.Tx.Client, row.ID, notify.Notice{Event: notify.Test, Text: text, Data: map[string]any{"webhook": row.Name}})
	})
}

// Delete removes a webhook, with the events that it has not had yet.
func (s *Service) Delete(ctx context.Context, ref string) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, manageWebhooks, query.Webhooks, service.One(ref), func(w service.Writer, row *ent.Webhook) error {
		return w.Tx.Webhook.DeleteOne(row).Exec(ctx)
	})
}
