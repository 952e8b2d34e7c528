package graph

import (
	"context"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/service/webhooks"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

type webhookFields struct{ *resolver }

func (q queryResolver) Webhooks(ctx context.Context, filter map[string]any, orderBy []*query.Order,
	first *int, after *string, last *int, before *string, limit, offset *int,
) (*model.WebhookConnection, error) {
	if err := access.From(ctx).Require(spec.Admin, "list webhooks"); err != nil {
		return nil, err
	}
	return webhookKind.list(ctx, q.resolver, listArgs{filter: filter, order: orderBy, paging: paging(first, after, last, before, limit, offset)})
}

func (f webhookFields) Project(ctx context.Context, w *model.Webhook) (*model.Project, error) {
	return linked(ctx, f.resolver, projectKind, w.Cohort, w.Webhook, func(w *ent.Webhook) uuid.UUID { return w.ProjectID })
}

func (f webhookFields) Deliveries(ctx context.Context, w *model.Webhook) ([]*ent.Delivery, error) {
	return query.Deliveries(ctx, f.view(ctx), w.ID)
}

func (m mutationResolver) webhookPayload(ctx context.Context) func(webhooks.Outcome, error) (*model.WebhookPayload, error) {
	return func(o webhooks.Outcome, err error) (*model.WebhookPayload, error) {
		return &model.WebhookPayload{Webhook: webhookKind.singleNode(ctx, m.resolver, o.Row), Changed: o.Changed, Secret: o.Secret}, err
	}
}

func (m mutationResolver) ApplyWebhook(ctx context.Context, input webhooks.Input) (*model.WebhookPayload, error) {
	return m.webhookPayload(ctx)(m.webhooks.Apply(ctx, input))
}

func (m mutationResolver) RenewWebhookSecret(ctx context.Context, input model.Ref) (*model.WebhookPayload, error) {
	return m.webhookPayload(ctx)(m.webhooks.RenewSecret(ctx, input.ID))
}

func (m mutationResolver) TestWebhook(ctx context.Context, input model.Ref) (*model.TestWebhookPayload, error) {
	delivery, err := m.webhooks.Test(ctx, input.ID)
	return &model.TestWebhookPayload{Delivery: delivery}, err
}

func (m mutationResolver) DeleteWebhook(ctx context.Context, input model.Ref) (*model.DeletedPayload, error) {
	return deleted(m.webhooks.Delete(ctx, input.ID))
}
