package rollout

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"infergate/internal/spec"
)

// Snapshot is a deployment as it is recorded.
type Snapshot struct {
	Intent spec.Intent
	// Count and PrefillCount are the targets while it is awake.
	Count, PrefillCount int
	// Asleep is true while the deployment is idle, and needs no replicas.
	Asleep  bool
	Control Control
	// KServeStopped is true while the KServe service that it follows is stopped.
	KServeStopped bool
	Options       spec.Options
	Strategy      spec.Strategy
	State         State
	// Revisions has those of State.InUse.
	Revisions map[uuid.UUID]Revision
	// Replicas has those that have not ended.
	Replicas []Replica
}

// Control says who decides how many replicas there are.
type Control int

const (
	// Managed replicas are started, drained and stopped by Infergate.
	Managed Control = iota
	// External replicas are counted by another scaler, and rolled by Kubernetes.
	External
	// KServe replicas belong to KServe, and are only shown and routed to.
	KServe
)

// Revision is what planning needs to know of a revision.
type Revision struct {
	Number int
	Roles  map[spec.ReplicaRole]Role
}

// Role is what planning needs to know of one role of a revision.
type Role struct {
	// Ordered is true if the set can shrink only from its highest index, as a LeaderWorkerSet.
	Ordered bool
	// MaxRuntime is zero if replicas may run for ever.
	MaxRuntime time.Duration
	// ReloadsInPlace is true if the engine can read its weights again without a restart.
	ReloadsInPlace bool
}

// role returns the revision's role in a track, if it has one.
func (r Revision) role(prefill bool) (spec.ReplicaRole, bool) {
	for role := range r.Roles {
		if (role == spec.RolePrefill) == prefill {
			return role, true
		}
	}
	return "", false
}

// World is what is known beyond the record.
type World struct {
	Now      time.Time
	Observed []ObservedReplica
	// Refusals say why a revision's replicas cannot even be created.
	Refusals map[uuid.UUID]string
	// Drained has the draining replicas that no instance sends requests to, or has any running on.
	Drained map[uuid.UUID]bool
	// Reloaded has the outcome of each reload in place that has finished.
	Reloaded map[uuid.UUID]error
	// Evidence has, by revision, what requests have shown since the rollout began.
	Evidence map[uuid.UUID]Evidence
	// Samples has what the requests of a running trial have shown, oldest first.
	Samples []Sample
	// Ejected has the replicas that a gateway passes over.
	Ejected map[uuid.UUID]Ejection
	// Rationed is true if new replicas have to be asked for, since the deployment has a quota or takes turns.
	Rationed bool
}

// Decision is the next step. State, Replicas and Events are to be recorded before the rest is applied.
type Decision struct {
	State State
	// Replicas has those of the Snapshot, in their order, and then the new ones.
	Replicas []Replica
	Events   []spec.Event

	// Workloads are all that the platform is to have, once it has stopped the replicas in Remove.
	Workloads []Workload
	Remove    []uuid.UUID
	// Reload has the drained replicas that are to read their weights again.
	Reload []uuid.UUID
	// Next is when the passing of time alone could change the decision. It is zero if it cannot.
	Next time.Time
}

// Workload is how many replicas of a revision and role the platform is to keep.
type Workload struct {
	Revision uuid.UUID
	Role     spec.ReplicaRole
	Count    int
}

// planner holds a decision while it is made.
type planner struct {
	Snapshot
	World
	all  replicas
	sets []*Set
	// spares are replicas that the platform made beyond a set's count. They get no record.
	spares []ObservedReplica
	events []spec.Event
	next   time.Time
}

// Plan decides the next step for a deployment.
func Plan(s Snapshot, w World) Decision {
	p := &planner{Snapshot: s, World: w}
	p.State = s.State.clone()
	for _, r := range s.Replicas {
		p.all = append(p.all, &r)
	}
	for _, set := range p.State.Sets {
		p.sets = append(p.sets, &set)
	}

	p.observe()
	p.noteEjections()
	p.endGiveUp()
	p.advanceRollout()
	p.markUntried()
	for _, set := range p.sets {
		set.Asked = 0
	}
	if p.Control == Managed {
		p.converge()
	} else {
		p.followCount()
	}
	p.endDrains()
	p.finishRollout()
	p.shareTraffic()
	return p.decision()
}

func (p *planner) decision() Decision {
	d := Decision{State: p.State, Events: p.events, Next: p.next}
	// An external workload keeps its count to the end, so it and its replicas go together.
	draining := p.all.has(Replica.Draining)
	for _, r := range p.all {
		d.Replicas = append(d.Replicas, *r)
		switch {
		case !r.Notes.Released || r.Ended():
		case r.Notes.Reloading:
			d.Reload = append(d.Reload, r.ID)
		case p.Control == Managed || (p.Control == External && (p.Intent == spec.Run || !draining)):
			d.Remove = append(d.Remove, r.ID)
		}
	}
	// Left to choose, the platform might keep a spare and stop a replica that has requests.
	for _, s := range p.spares {
		if p.unseen(p.set(s.Revision, s.Role)) == 0 {
			d.Remove = append(d.Remove, s.ID)
		}
	}
	d.State.Sets = nil
	for _, set := range p.sets {
		members := p.all.in(set).where(func(r Replica) bool { return !r.Ended() })
		// A workload outlasts its replicas, so that they are stopped by name and not by its removal. The
		// latest revision's workload stays even at zero, ready for a wake.
		if set.Wanted+set.Asked == 0 && len(members) == 0 && (set.Revision != p.State.Latest() || p.Intent != spec.Run) {
			continue
		}
		d.State.Sets = append(d.State.Sets, *set)
		if p.Control == Managed {
			d.Workloads = append(d.Workloads, Workload{set.Revision, set.Role, p.platformCount(set)})
		} else if set.Revision == p.State.Latest() && (p.Intent == spec.Run || draining) {
			d.Workloads = append(d.Workloads, Workload{set.Revision, set.Role, set.Wanted})
		}
	}
	d.noteAsks(p.Now)
	return d
}

// platformCount returns the count at which the platform keeps both the wanted and the draining replicas.
func (p *planner) platformCount(set *Set) int {
	count := set.Wanted
	for _, r := range p.all.in(set).where(Replica.leaving).where(Replica.Draining) {
		if p.ordered(set) {
			count = max(count, r.Notes.Index+1)
		} else {
			count++
		}
	}
	return count
}

// want returns how many replicas of a revision a track should have in the end.
func (s Snapshot) want(revision uuid.UUID, prefill bool) int {
	if _, ok := s.Revisions[revision].role(prefill); !ok || s.Intent != spec.Run || s.Count == 0 {
		return 0
	}
	switch {
	case s.Asleep && s.State.Rollout.Advancing() && revision == s.State.Rollout.To:
		return 1 // One replica has to start before the revision may replace a good one.
	case s.Asleep && s.State.Rollout.Trying() && revision == s.State.Current:
		return 1 // The trial needs its answers.
	case s.Asleep:
		return 0
	case prefill:
		return s.PrefillCount
	}
	return s.Count
}

// Wanted returns how many replicas the deployment should have once it has settled, prefill ones too.
func (s Snapshot) Wanted() int {
	return s.want(s.State.Latest(), false) + s.want(s.State.Latest(), true)
}

// A track is the prefill replicas (true), or those that answer requests (false). The latter are planned first,
// since how many prefill replicas must stay follows from them.
var tracks = [...]bool{false, true}

// set returns the set of a revision and role, which it adds if there is none.
func (p *planner) set(revision uuid.UUID, role spec.ReplicaRole) *Set {
	if set := p.find(revision, role); set != nil {
		return set
	}
	set := &Set{Revision: revision, Role: role}
	p.sets = append(p.sets, set)
	return set
}

func (p *planner) find(revision uuid.UUID, role spec.ReplicaRole) *Set {
	i := slices.IndexFunc(p.sets, func(s *Set) bool { return s.Revision == revision && s.Role == role })
	if i < 0 {
		return nil
	}
	return p.sets[i]
}

// unseen counts the replicas of a set that are wanted, but have not appeared.
func (p *planner) unseen(set *Set) int {
	n := set.Wanted
	for _, r := range p.all {
		if r.in(set) && r.live() {
			n--
		}
	}
	return max(0, n)
}

func (p *planner) traits(revision uuid.UUID, role spec.ReplicaRole) Role {
	return p.Revisions[revision].Roles[role]
}

// passed reports whether a time has come. If not, the deployment is looked at again when it does.
func (p *planner) passed(t time.Time) bool {
	if !p.Now.Before(t) {
		return true
	}
	if p.next.IsZero() || t.Before(p.next) {
		p.next = t
	}
	return false
}

func (p *planner) addEvent(reason, format string, args ...any) {
	p.events = append(p.events, spec.Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (p *planner) addWarning(reason, format string, args ...any) {
	p.events = append(p.events, spec.Event{Reason: reason, Message: fmt.Sprintf(format, args...), Warning: true})
}

func (s Snapshot) number(revision uuid.UUID) int { return s.Revisions[revision].Number }

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
