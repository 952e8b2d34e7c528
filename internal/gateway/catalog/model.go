package catalog

import (
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/gateway/refusal"
	"infergate/internal/spec"
)

// Model is what a caller means by a name: a virtual model, or else a deployment or one of its adapters.
type Model struct {
	Virtual *VirtualModel
	Target  Target
}

// Name returns the one that it has, whatever the caller wrote.
func (m Model) Name() string {
	if m.Virtual != nil {
		return m.Virtual.Name
	}
	return m.Target.Name()
}

// Resource returns what says who may call it.
func (m Model) Resource() *access.Resource {
	if m.Virtual != nil {
		return &m.Virtual.Resource
	}
	return &m.Target.Deployment.Snapshot().Resource
}

// Target is what answers: a deployment or one of its adapters, or else a provider's model.
type Target struct {
	Deployment *Deployment
	Adapter    string

	Provider *Provider
	// Model is the provider's name for it.
	Model string
	price *spec.Price
}

// ID returns that of the deployment or provider.
func (t Target) ID() uuid.UUID {
	if t.Provider != nil {
		return t.Provider.ID
	}
	return t.Deployment.Snapshot().ID
}

// Name returns <deployment>, <deployment>:<adapter> or <provider>/<model>.
func (t Target) Name() string {
	switch {
	case t.Provider != nil:
		return t.Provider.Name + "/" + t.Model
	case t.Adapter != "":
		return t.Deployment.Snapshot().Name + ":" + t.Adapter
	}
	return t.Deployment.Snapshot().Name
}

// Price returns nil if it has none.
func (t Target) Price() *spec.Price {
	if t.Provider != nil {
		return t.price
	}
	return t.Deployment.Snapshot().Price
}

// Options returns those that its requests are held to.
func (t Target) Options() *spec.Options {
	if t.Provider != nil {
		return &providerOptions
	}
	return &t.Deployment.Snapshot().Options
}

// Target reads the model of a request that is addressed to the deployment. It reports false if that is no name for
// the deployment, and is left for the engine to judge.
func (d *Deployment) Target(model string) (_ Target, named bool, _ error) {
	s, base := d.Snapshot(), Target{Deployment: d}
	if model == "" {
		return base, false, nil
	}
	names := []string{s.Name, s.ID.String()}
	for revision := range s.Revisions() {
		names = append(names, revision.ServedName)
	}
	if slices.Contains(names, model) {
		return base, true, nil
	}
	for _, name := range names {
		adapter, ok := strings.CutPrefix(model, name+":")
		if ok && slices.Contains(s.Adapters(), adapter) {
			return Target{Deployment: d, Adapter: adapter}, true, nil
		}
		if ok && s.Latest != nil && s.Latest.Known {
			return base, false, noAdapter(Target{Deployment: d, Adapter: adapter})
		}
	}
	return base, false, nil
}

func noAdapter(t Target) error {
	return refusal.New(http.StatusNotFound, "model_not_found",
		"The deployment %q has no adapter %q. GET /v1/models lists those that it has.", t.Deployment.Snapshot().Name, refusal.Clip(t.Adapter))
}
