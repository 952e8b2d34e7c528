package documents

import (
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/setmember"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

var manageSets = service.MemberRight("apply files as a set")

// prunable leaves out projects, which no set ever has.
var prunable = kinds[1:]

// Addition puts things into a set.
type Addition struct {
	Set string
	IDs []string
}

// owner keeps two teams' sets of one name apart, and both from the ADMINs'.
func owner(r service.Reader) uuid.UUID {
	if r.Caller.Is(spec.Admin) {
		return uuid.Nil
	}
	return r.Caller.Owner().Project
}

// AddToSet records that things were last applied under a name, and returns how many were not in that set before.
func (s *Service) AddToSet(ctx context.Context, in Addition) (int, error) {
	return service.Write(ctx, s.deps, manageSets, func(w service.Writer) (int, error) {
		var p fault.Problems
		set, err := spec.CleanName(in.Set)
		p.Merge("set", err)
		ids := checkMembers(ctx, w.Reader, &p, in.IDs)
		known, err := w.Tx.SetMember.Query().Where(setmember.IDIn(ids...), setmember.SetName(set), setmember.OwnerID(owner(w.Reader))).IDs(ctx)
		p.Merge("", err)
		if ids = slices.DeleteFunc(ids, func(id uuid.UUID) bool { return slices.Contains(known, id) }); p.Err() != nil || len(ids) == 0 {
			return 0, p.Err()
		}
		w.Audit("set "+set, spec.Change{Path: "ids", To: ids})
		if _, err := w.Tx.SetMember.Delete().Where(setmember.IDIn(ids...)).Exec(ctx); err != nil {
			return 0, err
		}
		return len(ids), w.Tx.SetMember.MapCreateBulk(ids, func(row *ent.SetMemberCreate, i int) {
			row.SetID(ids[i]).SetSetName(set).SetOwnerID(owner(w.Reader))
		}).Exec(ctx)
	})
}

// checkMembers returns the IDs, each of which has to be of something that the caller could apply.
func checkMembers(ctx context.Context, r service.Reader, p *fault.Problems, refs []string) (found []uuid.UUID) {
	if len(refs) > pageSize {
		p.Merge("ids", fault.New(fault.LimitExceeded, "has over %d items; add them in several calls", pageSize))
		return nil
	}
	ids := make([]uuid.UUID, len(refs))
	for i, ref := range refs {
		ids[i], _ = spec.ParseID(ref)
	}
	for _, k := range prunable {
		if k.adminOnly && !r.Caller.Is(spec.Admin) {
			continue
		}
		things, err := k.things(ctx, r, query.Range{Among: ids, Limit: pageSize}, false)
		p.Merge("", err)
		for _, thing := range things {
			found = append(found, thing.ID)
		}
	}
	for i, id := range ids {
		if !slices.Contains(found, id) {
			p.Merge(fault.Path("ids").Index(i), fault.New(fault.NotFound, "is %q, but must be the ID of something that you can apply from a file, other than a project", refs[i]))
		}
	}
	return found
}

// Members returns the next page of a set's things of one kind, which is empty at the end.
func (s *Service) Members(ctx context.Context, set string, of Kind, after *string) ([]Thing, error) {
	r, err := service.Read(ctx, s.deps, manageSets)
	if err != nil {
		return nil, err
	}
	which, err := pageAfter(after)
	which.Set, which.SetOwner = new(strings.TrimSpace(set)), owner(r)
	for _, k := range prunable {
		if err == nil && k.name == of {
			return k.things(ctx, r, which, false)
		}
	}
	return nil, err
}
