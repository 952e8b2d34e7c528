package model

import (
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/shopspring/decimal"

	"infergate/internal/service"
	"infergate/internal/service/deployments"
	"infergate/internal/service/identity"
	"infergate/internal/spec"
)

// Ref is an input that has only an ID.
type Ref struct{ ID string }

// Refs is an input that has only IDs.
type Refs struct{ IDs []string }

// Sync is a SyncReplicaInput.
type Sync struct{ ModelDeploymentID string }

// DeploymentUpdate is an UpdateDeploymentInput. Its own fields are those that null clears.
type DeploymentUpdate struct {
	deployments.Update
	Tags                graphql.Omittable[[]string]
	PreferredDomainName graphql.Omittable[*string]
	BasicAuth           graphql.Omittable[*spec.BasicAuth]
	Price               graphql.Omittable[*spec.PriceInput]
}

// Request returns the update for the service.
func (u DeploymentUpdate) Request() deployments.Update {
	request := u.Update
	request.Tags, request.Host, request.BasicAuth = patch(u.Tags), patch(u.PreferredDomainName), patch(u.BasicAuth)
	request.Price = patch(u.Price)
	return request
}

// RuleUpdate is an UpdateAutoScalingRuleInput. Its own fields are those that null clears.
type RuleUpdate struct {
	deployments.RuleUpdate
	MinThreshold, MaxThreshold, Target graphql.Omittable[*decimal.Decimal]
	MinReplicas, MaxReplicas           graphql.Omittable[*int]
}

// Request returns the update for the service.
func (u RuleUpdate) Request() deployments.RuleUpdate {
	request := u.RuleUpdate
	request.MinThreshold, request.MaxThreshold, request.Target = patch(u.MinThreshold), patch(u.MaxThreshold), patch(u.Target)
	request.MinReplicas, request.MaxReplicas = patch(u.MinReplicas), patch(u.MaxReplicas)
	return request
}

// LimitsUpdate is the fields that updates of keys and of access tokens share. Null clears each.
type LimitsUpdate struct {
	RequestsPerMinute, TokensPerMinute, MaxConcurrency graphql.Omittable[*int]
	Priority                                           graphql.Omittable[*spec.Priority]
	Budget                                             graphql.Omittable[*spec.Budget]
}

func (u LimitsUpdate) request() identity.LimitsUpdate {
	return identity.LimitsUpdate{
		RequestsPerMinute: patch(u.RequestsPerMinute), TokensPerMinute: patch(u.TokensPerMinute), MaxConcurrency: patch(u.MaxConcurrency),
		Priority: patch(u.Priority), Budget: patch(u.Budget),
	}
}

// TokenUpdate is an UpdateAccessTokenInput.
type TokenUpdate struct {
	ID        string
	ExpiresAt graphql.Omittable[*time.Time]
	LimitsUpdate
}

// Request returns the update for the service.
func (u TokenUpdate) Request() identity.TokenUpdate {
	return identity.TokenUpdate{ID: u.ID, ExpiresAt: patch(u.ExpiresAt), LimitsUpdate: u.request()}
}

// KeyUpdate is an UpdateApiKeyInput.
type KeyUpdate struct {
	Models    graphql.Omittable[[]string]
	ID        string
	ExpiresAt graphql.Omittable[*time.Time]
	LimitsUpdate
}

// Request returns the update for the service.
func (u KeyUpdate) Request() identity.KeyUpdate {
	return identity.KeyUpdate{ID: u.ID, Models: patch(u.Models), ExpiresAt: patch(u.ExpiresAt), LimitsUpdate: u.request()}
}

// ProjectUpdate is an UpdateProjectInput.
type ProjectUpdate struct {
	ID     string
	Budget graphql.Omittable[*spec.Budget]
	Quota  graphql.Omittable[*spec.Slots]
}

// Request returns the update for the service.
func (u ProjectUpdate) Request() identity.ProjectUpdate {
	return identity.ProjectUpdate{ID: u.ID, Budget: patch(u.Budget), Quota: patch(u.Quota)}
}

func patch[T any](field graphql.Omittable[T]) service.Patch[T] {
	return service.Patch[T]{Value: field.Value(), Set: field.IsSet()}
}
