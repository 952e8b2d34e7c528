package deployments

import (
	"context"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/service/catalog"
	"infergate/internal/spec"
)

// Update changes a deployment in place. What is nil is left alone.
type Update struct {
	ID                   string
	ExpectedVersion      *int
	Name                 *string
	ReplicaCount         *int
	PrefillReplicaCount  *int
	OpenToPublic         *bool
	Strategy             *spec.Strategy `json:"defaultDeploymentStrategy"`
	Tags                 service.Patch[[]string]
	Host                 service.Patch[*string]
	Ports                []int
	BasicAuth            service.Patch[*spec.BasicAuth]
	Scaling              *spec.Scaling
	Components           []spec.Component
	DisabledComponents   []string
	SharedWith           []string
	Price                service.Patch[*spec.PriceInput]
	Options              *spec.OptionsInput
	AutoScalingRules     []spec.Rule
	Revision             *spec.Revision
	AcknowledgedWarnings []string
}

// Update changes settings. No replica restarts, unless it has a revision too.
func (s *Service) Update(ctx context.Context, in Update) (Outcome, error) {
	change := s.change
	if in.Revision != nil {
		change = s.changeRevision
	}
	c, err := change(ctx, in.AcknowledgedWarnings, func(r reader) (*draft, error) {
		d, err := r.draftOf(ctx, "id", in.ID)
		if err != nil {
			return nil, err
		}
		if err := d.checkVersion(in.ExpectedVersion); err != nil {
			return nil, err
		}
		s := &d.settings
		assign(&s.Metadata.Name, in.Name)
		assign(&s.Network.Public, in.OpenToPublic)
		assign(&s.Strategy, in.Strategy)
		in.Tags.ApplyTo(&s.Metadata.Tags)
		in.Host.ApplyTo(&s.Network.Host)
		assignList(&s.Network.Ports, in.Ports)
		assign(&s.Scaling, in.Scaling)
		assignList(&s.Components, in.Components)
		assignList(&s.DisabledComponents, in.DisabledComponents)
		if in.BasicAuth.Set {
			d.setLogin(ctx, in.BasicAuth.Value)
		}
		if in.Price.Set {
			d.setPrice(in.Price.Value)
		}
		d.setSharedWith(ctx, in.SharedWith)
		d.setCounts(in.ReplicaCount, in.PrefillReplicaCount)
		if in.Options != nil {
			s.Options, err = in.Options.Resolve()
			d.problems.Merge("options", err)
		}
		if in.AutoScalingRules != nil {
			d.setRules(in.AutoScalingRules)
		}
		if in.Revision != nil {
			d.layRevision(ctx, "revision", *in.Revision)
		}
		return d, review(ctx, d)
	})
	return c.Outcome, renamePaths(err, "input.metadata", "input", "input.networkAccess", "input")
}

// Scale sets a deployment's counts.
type Scale struct {
	ID              string
	Replicas        int
	PrefillReplicas *int
}

// Scale sets the counts by hand.
func (s *Service) Scale(ctx context.Context, in Scale) (Outcome, error) {
	c, err := s.edit(ctx, "id", in.ID, func(d *draft) { d.setCounts(&in.Replicas, in.PrefillReplicas) })
	return c.Outcome, renamePaths(err, "input.replicaCount", "input.replicas", "input.prefillReplicaCount", "input.prefillReplicas")
}

// NewOptions replaces a deployment's options.
type NewOptions struct {
	DeploymentID string
	Options      spec.OptionsInput
}

// ReplaceOptions sets all options: what is omitted takes its default.
func (s *Service) ReplaceOptions(ctx context.Context, in NewOptions) (Outcome, error) {
	c, err := s.edit(ctx, "deploymentId", in.DeploymentID, func(d *draft) {
		options, err := in.Options.Resolve()
		d.problems.Merge("options", err)
		d.settings.Options = options
	})
	return c.Outcome, err
}

// Policy replaces a deployment's strategy.
type Policy struct {
	DeploymentID  string
	Strategy      spec.StrategyType
	RollingUpdate spec.RollingUpdate
	BlueGreen     *spec.BlueGreenConfig
	Canary        *spec.CanaryConfig
	Guard         *spec.Guard
	Trial         *spec.Trial
}

// UpsertPolicy sets how the deployment's next rollouts go.
func (s *Service) UpsertPolicy(ctx context.Context, in Policy) (*ent.Deployment, error) {
	c, err := s.edit(ctx, "deploymentId", in.DeploymentID, func(d *draft) {
		d.settings.Strategy = spec.Strategy{Type: in.Strategy, Rolling: in.RollingUpdate, BlueGreen: in.BlueGreen, Canary: in.Canary, Guard: in.Guard, Trial: in.Trial}
	})
	return c.Deployment, renamePaths(err, "input.defaultDeploymentStrategy", "input")
}

// edit changes the settings of the deployment that a field refers to.
func (s *Service) edit(ctx context.Context, at fault.Path, ref string, edit func(*draft)) (committed, error) {
	return s.change(ctx, nil, func(r reader) (*draft, error) {
		d, err := r.draftOf(ctx, at, ref)
		if err != nil {
			return nil, err
		}
		edit(d)
		return d, review(ctx, d)
	})
}

func (d *draft) setCounts(replicas, prefill *int) {
	d.countGiven.replicas, d.countGiven.prefill = replicas != nil, prefill != nil
	assign(&d.settings.Count, replicas)
	if prefill != nil {
		d.settings.PrefillCount = prefill
	}
}

// setLogin takes the password from the input or a secret. With neither, it keeps the stored login of that username.
func (d *draft) setLogin(ctx context.Context, given *spec.BasicAuth) {
	const at fault.Path = "networkAccess.basicAuth"
	switch old := d.settings.Network.Login; {
	case given == nil:
		d.settings.setLogin(nil)
		return
	case given.PasswordSecret != nil && given.Password != "":
		d.problems.Add(at.Field("password"), "cannot stand beside passwordSecret; remove one or the other")
		return
	case given.PasswordSecret != nil:
		password, err := catalog.SecretValue(ctx, d.Reader, d.row.ProjectID, *given.PasswordSecret)
		if d.problems.Merge(at.Field("passwordSecret"), err); err != nil {
			return
		}
		given = &spec.BasicAuth{Username: given.Username, Password: password, PasswordSecret: given.PasswordSecret}
	case given.Password == "" && old != nil && old.Username == given.Username:
		return
	}
	d.problems.Merge(at, given.Validate())
	d.settings.setLogin(given)
}

// layRevision rolls out a copy of the latest revision with a layer over it, unless that changes nothing.
func (d *draft) layRevision(ctx context.Context, at fault.Path, layer spec.Revision) {
	d.activate = true
	addRevision(ctx, d, at, d.latest, layer)
	if d.revision != nil && d.latest != nil && len(spec.Diff(d.latest.Spec, d.revision.Spec)) == 0 {
		d.revision, d.activate, d.warnings = nil, false, nil
	}
}

// checkVersion gives an error that stands alone, as other problems may only come of what the caller has not seen.
func (d *draft) checkVersion(expected *int) error {
	if expected == nil || *expected == d.row.Version {
		return nil
	}
	return fault.At(fault.Conflict, "expectedVersion", "is %d, but the deployment is at version %d; read it again, and repeat the change", *expected, d.row.Version)
}
