package allocator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"infergate/internal/capacity"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const namesShown = 5

// explain says what a deployment waits for, or "" if that is no device and no quota. The wait is zero unless it has
// asked for more than it has got.
func (s survey) explain(h *holding, wait capacity.Wait) string {
	group, _ := s.config.Group(store.GroupOf(h.Deployment))
	if wait.Slot == "" {
		_, lacking, _ := h.amounts()
		for _, slot := range slices.Sorted(maps.Keys(lacking)) {
			if isDevice(slot) && lacking[slot] > 0 {
				wait = capacity.Wait{Slot: slot, Amount: lacking[slot]}
			}
		}
	}
	if inventory := s.inventories[group.Name]; wait.Slot == "" && inventory.Late {
		return inventory.Unknown
	} else if wait.Slot == "" {
		return ""
	}
	text := "It waits for " + spec.DescribeSlot(wait.Slot, quantity(wait.Amount))
	if wait.Quota {
		text += " of its project's quota of " + spec.DescribeSlot(wait.Slot, quantity(s.quotas[h.ProjectID][wait.Slot]))
	}
	holders, itself := s.holders(h, wait)
	if holders != "" {
		text += ", held by " + holders
	}
	switch text += "."; {
	case itself && h.State.Asks() && h.State.Rollout.Advancing():
		return text + " With a rolling update and a maxUnavailable of 1 or more, an old replica would stop first."
	case wait.Quota || holders == "":
		return text
	case !group.EvictIdle:
		return text + " With evict-idle on the resource group, deployments that can sleep would give way."
	}
	return strings.TrimSpace(text + " " + s.inventories[group.Name].Unknown)
}

// holders names the deployments that hold what another waits for, and reports whether that one is among them.
// Those of other projects are not named, nor counted.
func (s survey) holders(h *holding, wait capacity.Wait) (text string, itself bool) {
	var names []string
	strangers := false
	for _, other := range s.holdings {
		own := other.ProjectID == h.ProjectID
		if wait.Quota && !own || !wait.Quota && store.GroupOf(other.Deployment) != store.GroupOf(h.Deployment) {
			continue
		}
		switch held, lacking, _ := other.amounts(); {
		case held[wait.Slot] == 0 && (!wait.Quota || lacking[wait.Slot] == 0):
		case own:
			names, itself = append(names, other.Name), itself || other == h
		default:
			strangers = true
		}
	}
	if len(names) > namesShown {
		names = append(names[:namesShown], fmt.Sprint(len(names)-namesShown, " more"))
	}
	if strangers {
		names = append(names, "other projects")
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last], itself
	}
	return cmp.Or(names...), itself
}

// nameFor returns what one deployment's project may know of another.
func (s survey) nameFor(h *holding, other uuid.UUID) string {
	if i := slices.IndexFunc(s.holdings, func(o *holding) bool { return o.ID == other && o.ProjectID == h.ProjectID }); i >= 0 {
		return s.holdings[i].Name
	}
	return "another project"
}
