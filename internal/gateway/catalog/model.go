package catalog

import (
	"net/http"
	"slices"
	"strings"

	"infergate/internal/gateway/refusal"
)

// Model is a name that callers ask for, and what can answer for it. Each deployment is a model with one target,
// and so is each of its adapters.
type Model struct {
	Name    string
	Targets []Target
}

// Target is a deployment, or one of its adapters.
type Target struct {
	Deployment *Deployment
	Adapter    string
}

// Name returns <deployment> or <deployment>:<adapter>.
func (t Target) Name() string {
	if t.Adapter == "" {
		return t.Deployment.Snapshot().Name
	}
	return t.Deployment.Snapshot().Name + ":" + t.Adapter
}

// Model returns the model of the target's own name.
func (t Target) Model() Model { return Model{t.Name(), []Target{t}} }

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
			return Target{d, adapter}, true, nil
		}
		if ok && s.Latest != nil && s.Latest.Known {
			return base, false, noAdapter(Target{d, adapter})
		}
	}
	return base, false, nil
}

func noAdapter(t Target) error {
	return refusal.New(http.StatusNotFound, "model_not_found",
		"The deployment %q has no adapter %q. GET /v1/models lists those that it has.", t.Deployment.Snapshot().Name, refusal.Clip(t.Adapter))
}
