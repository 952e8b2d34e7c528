package allocator

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/ent/deployment"
	"infergate/internal/capacity"
	"infergate/internal/deployer"
	"infergate/internal/platform"
	"infergate/internal/store"
)

// SlotUse is how much there is of a resource, and who has it.
type SlotUse struct {
	ResourceType string
	// Total is nil if it cannot be known.
	Total   *decimal.Decimal
	Used    decimal.Decimal
	Holders []Holder
}

// Holder is a deployment that holds some of a resource, or waits for some. Without an ID, it stands for all that the caller does not see.
type Holder struct {
	DeploymentID      *uuid.UUID
	Name, ProjectName *string
	Used, Waiting     decimal.Decimal
}

// GroupUse is a resource group's devices. Unknown says what cannot be told of them.
type GroupUse struct {
	Slots   []SlotUse
	Unknown string
}

// UseOfGroup names only the deployments of the projects that the caller sees.
func UseOfGroup(ctx context.Context, s *store.Store, group string, place platform.Platform, sees func(project uuid.UUID) bool) (GroupUse, error) {
	holdings, err := read(ctx, s, deployment.ResourceGroup(group))
	if err != nil {
		return GroupUse{}, err
	}
	var inventory platform.Inventory
	if lister, ok := place.(platform.Lister); ok {
		ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
		defer cancel()
		inventory = lister.Inventory(ctx)
	}
	totals, others := capacity.Slots{}, capacity.Slots{}
	for _, node := range inventory.Nodes {
		totals.Add(node.Slots, 1)
		others.Add(heldByOthers(node, group, holdings), 1)
	}
	listed, shares := maps.Clone(totals), []share{{held: others}}
	for _, h := range holdings {
		held, lacking, asked := h.amounts()
		asked.Add(lacking, 1)
		if shares = append(shares, share{h, held, asked}); !sees(h.ProjectID) {
			shares[len(shares)-1].holding = nil
		}
		listed.Add(held, 1)
		listed.Add(asked, 1)
	}
	maps.DeleteFunc(listed, func(slot string, _ int64) bool { return totals[slot] == 0 && !isDevice(slot) })
	use := GroupUse{Unknown: inventory.Unknown}
	for _, slot := range slices.Sorted(maps.Keys(listed)) {
		u := useOf(slot, shares)
		if inventory.Nodes != nil {
			u.Total = new(quantity(totals[slot]))
		}
		use.Slots = append(use.Slots, u)
	}
	return use, nil
}

// UseOfQuotas returns the slots of each project that has a quota.
func UseOfQuotas(ctx context.Context, s *store.Store, projects []*ent.Project) (map[uuid.UUID][]SlotUse, error) {
	projects = slices.DeleteFunc(slices.Clone(projects), func(p *ent.Project) bool { return p.Quota == nil })
	var ids []uuid.UUID
	for _, p := range projects {
		ids = append(ids, p.ID)
	}
	if len(ids) == 0 {
		return nil, nil
	}
	holdings, err := read(ctx, s, deployment.ProjectIDIn(ids...))
	shares, uses := map[uuid.UUID][]share{}, map[uuid.UUID][]SlotUse{}
	for _, h := range holdings {
		held, lacking, asked := h.amounts()
		held.Add(lacking, 1)
		shares[h.ProjectID] = append(shares[h.ProjectID], share{h, held, asked})
	}
	for _, p := range projects {
		for _, bound := range deployer.Amounts(*p.Quota) {
			u := useOf(bound.ResourceType, shares[p.ID])
			u.Total = &bound.Quantity
			uses[p.ID] = append(uses[p.ID], u)
		}
	}
	return uses, err
}

// share is what one deployment holds and waits for. Its holding is nil if it is not to be named.
type share struct {
	*holding
	held, waiting capacity.Slots
}

func useOf(slot string, shares []share) SlotUse {
	use := SlotUse{ResourceType: slot}
	var unnamed Holder
	for _, s := range shares {
		held, waiting := quantity(s.held[slot]), quantity(s.waiting[slot])
		switch use.Used = use.Used.Add(held); {
		case s.holding == nil:
			unnamed.Used, unnamed.Waiting = unnamed.Used.Add(held), unnamed.Waiting.Add(waiting)
		case held.IsPositive() || waiting.IsPositive():
			use.Holders = append(use.Holders, Holder{&s.ID, &s.Name, &s.ProjectName, held, waiting})
		}
	}
	if unnamed.Used.IsPositive() || unnamed.Waiting.IsPositive() {
		use.Holders = append(use.Holders, unnamed)
	}
	return use
}
