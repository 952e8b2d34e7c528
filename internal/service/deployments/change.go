package deployments

import (
	"context"
	"fmt"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
)

// A drafter works out a change. It only reads, so it can be run again.
type drafter func(reader) (*draft, error)

// change works out a change, checks it and commits it.
func (s *Service) change(ctx context.Context, acknowledged []string, makeDraft drafter) (committed, error) {
	return service.Write(ctx, s.deps, changeDeployments, func(w service.Writer) (committed, error) {
		d, err := makeDraft(reader{w.Reader})
		if err != nil {
			return committed{}, err
		}
		if err := d.unacknowledged(acknowledged); err != nil {
			return committed{}, err
		}
		return commit(ctx, w, d)
	})
}

// changeRevision is change for a draft that may have a revision. The platform has a say in that, and is asked
// first, as a transaction must not wait for a cluster.
func (s *Service) changeRevision(ctx context.Context, acknowledged []string, makeDraft drafter) (committed, error) {
	rehearsed, err := s.rehearse(ctx, changeDeployments, makeDraft)
	if err != nil {
		return committed{}, err
	}
	c, err := s.change(ctx, acknowledged, makeDraft)
	c.Warnings = append(c.Warnings, rehearsed.machineWarnings...)
	return c, err
}

// rehearse works out a change and checks it, also with the platform. It writes nothing.
func (s *Service) rehearse(ctx context.Context, needs service.Right, makeDraft drafter) (*draft, error) {
	r, err := service.Read(ctx, s.deps, needs)
	if err != nil {
		return nil, err
	}
	var d *draft
	err = r.Store.Consistent(ctx, func(client *ent.Client) (err error) {
		d, err = makeDraft(reader{r.WithClient(client)})
		return err
	})
	if err != nil {
		return nil, service.InInput(err)
	}
	if d.revision == nil {
		return d, nil
	}
	place, ok := r.Platforms[*d.row.ResourceGroup]
	if !ok {
		return nil, fmt.Errorf("the resource group %q has no platform", *d.row.ResourceGroup)
	}
	if local, ok := place.(machine); ok {
		d.machineWarnings = local.Review(d.revision.Templates)
	}
	return d, service.InInput(fault.Under(d.revision.at, place.Check(ctx, r.Store.Owner(d.row), d.revision.Templates)))
}
