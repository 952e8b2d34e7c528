package model

import (
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/spec"
)

// Deployment is a ModelDeployment.
type Deployment struct {
	*ent.Deployment
	Cohort *Cohort[ent.Deployment]
}

// NetworkAccess says who reaches a deployment.
type NetworkAccess struct {
	OpenToPublic        bool
	PreferredDomainName *string
	Ports               []int
	BasicAuthUsername   *string
	Of                  *Deployment
}

// ReplicaState counts a deployment's replicas.
type ReplicaState struct {
	Pending, Running, Failing, Deleting int
}

func (d *Deployment) StatusMessage() *string             { return d.Cohort.message(d.Deployment.StatusMessage) }
func (d *Deployment) SourceRef() *spec.SourceRef         { return d.Source }
func (d *Deployment) EndpointURL() string                { return d.Cohort.PublicURL + "/d/" + d.ID.String() }
func (d *Deployment) Policy() *Policy                    { return &Policy{d} }
func (d *Deployment) Components() []spec.ComponentStatus { return d.ComponentStatuses }

func (d *Deployment) URLs() []string {
	urls := []string{d.EndpointURL()}
	for _, port := range d.Ports {
		urls = append(urls, fmt.Sprintf("%s:%d", d.EndpointURL(), port))
	}
	if own, err := url.Parse(d.Cohort.PublicURL); err == nil && d.Host != nil {
		domain := url.URL{Scheme: own.Scheme, Host: *d.Host}
		if port := own.Port(); port != "" {
			domain.Host = net.JoinHostPort(*d.Host, port)
		}
		urls = append(urls, domain.String())
	}
	return urls
}

func (d *Deployment) NetworkAccess() NetworkAccess {
	access := NetworkAccess{OpenToPublic: d.Public, PreferredDomainName: d.Host, Ports: d.Ports, Of: d}
	if d.Login != nil {
		access.BasicAuthUsername = &d.Login.Username
	}
	return access
}

func (d *Deployment) Rollout() *Rollout {
	if d.State.Rollout == nil {
		return nil
	}
	return &Rollout{d.State.Rollout, d}
}

// Count adds a replica that has not ended.
func (s *ReplicaState) Count(r *ent.Replica) {
	switch {
	case r.Status == spec.Terminating:
		s.Deleting++
	case r.Health == spec.Healthy:
		s.Running++
	case r.Status == spec.FailedToStart || r.Health == spec.Unhealthy || r.Notes.FailedStarts > 0:
		s.Failing++
	default:
		s.Pending++
	}
}

// Policy is a DeploymentPolicy, which is stored in its deployment's row.
type Policy struct {
	Deployment *Deployment
}

func (p *Policy) ID() uuid.UUID                     { return p.Deployment.PolicyID }
func (p *Policy) Strategy() spec.StrategyType       { return p.Deployment.Strategy.Type }
func (p *Policy) RollingUpdate() spec.RollingUpdate { return p.Deployment.Strategy.Rolling }
func (p *Policy) BlueGreen() *spec.BlueGreenConfig  { return p.Deployment.Strategy.BlueGreen }
func (p *Policy) Canary() *spec.CanaryConfig        { return p.Deployment.Strategy.Canary }
func (p *Policy) Guard() *spec.Guard                { return p.Deployment.Strategy.Guard }
func (p *Policy) Trial() *spec.Trial                { return p.Deployment.Strategy.Trial }
func (p *Policy) CreatedAt() time.Time              { return p.Deployment.CreatedAt }
func (p *Policy) UpdatedAt() time.Time              { return p.Deployment.PolicyUpdatedAt }

// Event is a DeploymentEvent.
type Event struct {
	*ent.Event
	Cohort *Cohort[ent.Event]
}

func (e *Event) Message() string {
	if message := e.Cohort.message(e.Event.Message); message != nil {
		return *message
	}
	return ""
}

// The payloads of mutations.
type (
	DeploymentPayload struct {
		Deployment *Deployment
		Changed    bool
		Changes    []spec.Change
		Warnings   []fault.Warning
	}
	DeploymentPolicyPayload struct{ Policy *Policy }
	DeletedPayload          struct{ DeletedIDs []uuid.UUID }
)
