package deployments

import (
	"context"
	"maps"
	"slices"

	"github.com/shopspring/decimal"

	"infergate/ent"
	"infergate/internal/access"
	"infergate/internal/deployer"
	"infergate/internal/fault"
	"infergate/internal/fit"
	"infergate/internal/rollout"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store/query"
)

var planDeployments = service.MemberRight("plan a deployment")

// Action is what applying an input would do.
type Action string

// The actions.
const (
	ActionNone          Action = "NONE"
	ActionCreate        Action = "CREATE"
	ActionUpdateInPlace Action = "UPDATE_IN_PLACE"
	ActionRollOut       Action = "ROLL_OUT"
)

// Plan is what Apply would do with an input.
type Plan struct {
	Version       int
	Action        Action
	Changes       []spec.Change
	PeakResources []deployer.Amount
	Manifests     string
	Warnings      []fault.Warning
	// Memory returns nil if the model's description cannot be read. It may take 2 seconds. Only a deployment's plan has it.
	Memory func() *fit.Estimate
}

// Plan works out an apply, and writes nothing.
func (s *Service) Plan(ctx context.Context, in spec.Deployment) (Plan, error) {
	d, err := s.dryRun(ctx, planDeployments, func(r reader) (*draft, error) {
		// Without a name there is nothing to find, so the plan is that of createDeployment.
		return r.draftFromInput(ctx, in, in.Metadata.Name != nil)
	})
	if err != nil {
		return Plan{}, err
	}
	plan, next := Plan{Version: d.row.Version, Action: ActionNone, Changes: d.allChanges(), Warnings: slices.Concat(d.warnings, d.localWarnings)}, d.next()
	switch {
	case d.isNew:
		plan.Action = ActionCreate
	case next != d.latest:
		plan.Action = ActionRollOut
	case len(plan.Changes) > 0:
		plan.Action = ActionUpdateInPlace
	}
	plan.PeakResources = peakResources(d, next)
	s.addMemory(ctx, &plan, d, next)
	if plan.Manifests, err = deployer.Manifests(s.desired(d.row, d.settings, next)); err != nil {
		return Plan{}, err
	}
	return plan.For(ctx)
}

// For returns the plan as the context's caller may see it.
func (p Plan) For(ctx context.Context) (_ Plan, err error) {
	if !access.From(ctx).SeesValues() {
		p.Changes = spec.RedactChanges(p.Changes)
		p.Manifests, err = deployer.RedactManifests(p.Manifests)
	}
	return p, err
}

// Preview returns the deployment that an apply would leave, as far as a virtual model's plan needs it.
func (s *Service) Preview(ctx context.Context, in spec.Deployment) (service.Preview, error) {
	r, err := service.Read(ctx, s.deps, planDeployments)
	if err != nil {
		return service.Preview{}, err
	}
	d, err := draftWithFiles(ctx, r, func(r reader) (*draft, error) { return r.draftFromInput(ctx, in, true) })
	if err != nil {
		return service.Preview{}, err
	}
	row := d.row
	if row.Live, row.Price = true, d.settings.Price; d.revision != nil {
		row.State.SourceAdapters = d.revision.Adapters // its revision cannot be looked up yet
	}
	return service.Preview{Planned: query.Planned{Name: row.Name, Project: row.ProjectID, Row: row}}, nil
}

// Manifests returns the objects of a deployment that runs one revision, as YAML.
func (s *Service) Manifests(row *ent.Deployment, revision *ent.Revision) (string, error) {
	counts := settings{Count: row.ReplicaCount, PrefillCount: row.PrefillReplicaCount}
	return deployer.Manifests(s.desired(row, counts, revision))
}

// desired returns what a deployment has once it has settled on a revision, which may be nil.
func (s *Service) desired(row *ent.Deployment, set settings, revision *ent.Revision) deployer.Desired {
	desired := deployer.Desired{Owner: s.deps.Store.Owner(row), Components: set.Components, DisabledComponents: set.DisabledComponents}
	desired.Owner.Source = set.SourceRef
	if row.ResourceGroup != nil {
		group, _ := s.deps.Config.Group(*row.ResourceGroup)
		desired.Gateway = group.Gateway
	}
	if revision != nil {
		for _, template := range revision.Templates {
			desired.Workloads = append(desired.Workloads, deployer.Workload{Template: template, Revision: revision.ID, Count: set.countOf(template.Role)})
		}
	}
	return desired
}

func (s settings) countOf(role spec.ReplicaRole) int {
	if role != spec.RolePrefill {
		return s.Count
	}
	count := 1
	assign(&count, s.PrefillCount)
	return count
}

// peakResources returns the most slots that replicas hold at once, during a rollout from the latest revision to next.
func peakResources(d *draft, next *ent.Revision) []deployer.Amount {
	total := map[string]decimal.Decimal{}
	for _, role := range []spec.ReplicaRole{spec.RoleDecode, spec.RolePrefill} {
		had, want := settingsOf(d.row).countOf(role), d.settings.countOf(role)
		// Counts of old and new replicas. The most is held at the start, or when the last new one has started.
		moments := [][2]int{{had, 0}, {0, want}}
		if d.latest != nil && next != d.latest {
			most := rollout.Peak(d.settings.Strategy, want)
			moments = append(moments, [2]int{min(had, most), min(want, max(0, most-had))}, [2]int{min(had, most-want), want})
		}
		old, fresh := replicaSlots(d.latest, role), replicaSlots(next, role)
		slots := maps.Clone(old)
		maps.Copy(slots, fresh)
		for slot := range slots {
			var most decimal.Decimal
			for _, counts := range moments {
				most = decimal.Max(most, times(old[slot], counts[0]).Add(times(fresh[slot], counts[1])))
			}
			total[slot] = total[slot].Add(most)
		}
	}
	var amounts []deployer.Amount
	for _, slot := range slices.Sorted(maps.Keys(total)) {
		amounts = append(amounts, deployer.Amount{ResourceType: slot, Quantity: total[slot]})
	}
	return amounts
}

// replicaSlots returns the slots of one replica of a role, all its pods together. RoleDecode stands for an aggregate one too.
func replicaSlots(revision *ent.Revision, role spec.ReplicaRole) map[string]decimal.Decimal {
	slots := map[string]decimal.Decimal{}
	if revision == nil {
		return slots
	}
	for _, template := range revision.Templates {
		if (template.Role == spec.RolePrefill) != (role == spec.RolePrefill) {
			continue
		}
		for _, amount := range deployer.Amounts(revision.Spec.PodSlots(role == spec.RolePrefill)) {
			slots[amount.ResourceType] = times(amount.Quantity, max(1, template.Size))
		}
	}
	return slots
}

func times(quantity decimal.Decimal, count int) decimal.Decimal {
	return quantity.Mul(decimal.NewFromInt(int64(count)))
}
