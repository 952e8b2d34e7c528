package deployments

import (
	"context"
	"errors"
	"fmt"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/service"
)

// A drafter works out a change. It only reads, so it can be run again.
type drafter func(reader) (*draft, error)

// change commits a change that adds no revision, and so needs nothing but the database.
func (s *Service) change(ctx context.Context, acknowledged []string, makeDraft drafter) (committed, error) {
	return s.write(ctx, acknowledged, &definitionFiles{}, makeDraft)
}

// changeRevision commits a change that may add a revision. A dry run first does all that can be slow: it reads
// files, and asks the platform.
func (s *Service) changeRevision(ctx context.Context, acknowledged []string, makeDraft drafter) (committed, error) {
	for {
		prepared, err := s.dryRun(ctx, changeDeployments, makeDraft)
		if err != nil {
			return committed{}, err
		}
		c, err := s.write(ctx, acknowledged, prepared.files, makeDraft)
		if errors.Is(err, errFileNotRead) {
			// Another write came between the two, and changed which model this one means.
			continue
		}
		c.Warnings = append(c.Warnings, prepared.localWarnings...)
		return c, err
	}
}

// write works out a change under the write lock, from the deployment as it then is, and commits it.
func (s *Service) write(ctx context.Context, acknowledged []string, files *definitionFiles, makeDraft drafter) (committed, error) {
	return service.Write(ctx, s.deps, changeDeployments, func(w service.Writer) (committed, error) {
		d, err := makeDraft(reader{w.Reader, files})
		if files.missed != nil {
			return committed{}, errFileNotRead
		}
		if err != nil {
			return committed{}, err
		}
		if err := fault.CheckAcknowledged(d.warnings, acknowledged); err != nil {
			return committed{}, err
		}
		return commit(ctx, w, d)
	})
}

// dryRun works out a change and checks it, also with the platform. It writes nothing, and takes no lock.
func (s *Service) dryRun(ctx context.Context, right service.Right, makeDraft drafter) (*draft, error) {
	r, err := service.Read(ctx, s.deps, right)
	if err != nil {
		return nil, err
	}
	d, err := draftWithFiles(ctx, r, makeDraft)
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
	if local, ok := place.(localPlatform); ok {
		d.localWarnings = local.Review(d.revision.Templates)
	}
	return d, service.InInput(fault.Under(d.revision.at, place.Check(ctx, r.Store.Owner(d.row), d.revision.Templates)))
}

// draftWithFiles makes a draft again for each file that it turns out to need, and reads that in between.
func draftWithFiles(ctx context.Context, r service.Reader, makeDraft drafter) (d *draft, err error) {
	files := &definitionFiles{}
	for {
		err = r.Store.Consistent(ctx, func(_ context.Context, client *ent.Client) (err error) {
			d, err = makeDraft(reader{r.WithClient(client), files})
			return err
		})
		if files.missed == nil {
			return d, err
		}
		if err := files.readMissed(ctx); err != nil {
			return nil, err
		}
	}
}
