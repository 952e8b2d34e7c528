// Package graph answers the GraphQL API, with a file of resolvers for each noun. Reads go straight to the
// store, within the caller's scope; writes go to the services.
package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/google/uuid"

	"infergate/graph/generated"
	"infergate/graph/model"
	"infergate/internal/access"
	"infergate/internal/config"
	"infergate/internal/feed"
	"infergate/internal/service"
	"infergate/internal/service/catalog"
	"infergate/internal/service/deployments"
	"infergate/internal/service/documents"
	"infergate/internal/service/identity"
	"infergate/internal/service/logs"
	"infergate/internal/service/models"
	"infergate/internal/service/webhooks"
	"infergate/internal/share"
	"infergate/internal/spec"
	"infergate/internal/store/query"
	"infergate/internal/traffic"
)

// Deps is what the resolvers work with.
type Deps struct {
	service.Deps
	Feed *feed.Feed
	// Subgraph is what SubgraphSDL gave for Config.
	Subgraph string
	// TargetObstacle says why a target of a virtual model would not take a request now, or else returns "".
	TargetObstacle func(model uuid.UUID, t spec.Target) string
	// FlushSpend stores what this instance's requests have spent of budgets.
	FlushSpend func()
	// Activity returns the requests under way, by deployment, and whether every instance has been heard.
	Activity func() (map[uuid.UUID]traffic.Activity, bool)
}

// NewSchema returns the API, ready to be served.
func NewSchema(deps Deps) graphql.ExecutableSchema {
	r := &resolver{
		Deps: deps, deployments: deployments.New(deps.Deps), catalog: catalog.New(deps.Deps), identity: identity.New(deps.Deps), logs: logs.New(deps.Deps),
		models: models.New(deps.Deps), webhooks: webhooks.New(deps.Deps), documents: documents.New(deps.Deps),
		watchers:   &watchers{store: deps.Store, byTopic: map[uuid.UUID]map[*backlog]bool{}},
		logStreams: config.Pool(deps.Config.Limits, "log-streams", deps.Config.Limits.LogStreams),
	}
	if deps.Feed != nil {
		deps.Feed.Follow(r.watchers.follow)
	}
	return audited{generated.NewExecutableSchema(generated.Config{Resolvers: root{r}}), deps.Store}
}

// resolver is what all resolvers share.
type resolver struct {
	Deps
	deployments *deployments.Service
	catalog     *catalog.Service
	identity    *identity.Service
	logs        *logs.Service
	models      *models.Service
	webhooks    *webhooks.Service
	documents   *documents.Service
	watchers    *watchers
	logStreams  *share.Pool
}

// view is the only way from here to the store's tables.
func (r *resolver) view(ctx context.Context) query.View {
	return query.NewView(r.Store, access.From(ctx).Scope()).WithPublicURL(r.Config.PublicURL)
}

func (r *resolver) audience(ctx context.Context) model.Audience {
	return model.Audience{Caller: access.From(ctx), PublicURL: r.Config.PublicURL}
}

type (
	root                 struct{ *resolver }
	queryResolver        struct{ *resolver }
	mutationResolver     struct{ *resolver }
	subscriptionResolver struct{ *resolver }
)

func (r root) Query() generated.QueryResolver                     { return queryResolver(r) }
func (r root) Mutation() generated.MutationResolver               { return mutationResolver(r) }
func (r root) Subscription() generated.SubscriptionResolver       { return subscriptionResolver(r) }
func (r root) ModelDeployment() generated.ModelDeploymentResolver { return deploymentFields(r) }
func (r root) ModelRevision() generated.ModelRevisionResolver     { return revisionFields(r) }
func (r root) ModelReplica() generated.ModelReplicaResolver       { return replicaFields(r) }
func (r root) Rollout() generated.RolloutResolver                 { return rolloutFields(r) }
func (r root) Trial() generated.TrialResolver                     { return trialFields(r) }
func (r root) AutoScalingRule() generated.AutoScalingRuleResolver { return ruleFields(r) }
func (r root) DeploymentEvent() generated.DeploymentEventResolver { return eventFields(r) }
func (r root) AccessToken() generated.AccessTokenResolver         { return tokenFields(r) }
func (r root) ProjectSecret() generated.ProjectSecretResolver     { return secretFields(r) }
func (r root) Project() generated.ProjectResolver                 { return projectFields(r) }
func (r root) Viewer() generated.ViewerResolver                   { return viewerFields(r) }
func (r root) ApiKey() generated.ApiKeyResolver                   { return keyFields(r) }
func (r root) NetworkAccess() generated.NetworkAccessResolver     { return networkFields(r) }
func (r root) VirtualModel() generated.VirtualModelResolver       { return virtualModelFields(r) }
func (r root) Provider() generated.ProviderResolver               { return providerFields(r) }
func (r root) Webhook() generated.WebhookResolver                 { return webhookFields(r) }
func (r root) Batch() generated.BatchResolver                     { return batchFields(r) }
func (r root) DeploymentPlan() generated.DeploymentPlanResolver   { return planFields(r) }
