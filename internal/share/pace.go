package share

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
)

const (
	// burst is how much work a project may do at once, before it is slowed to its pace.
	burst = 200 * time.Millisecond
	// activeFor is how long after its last work a project still counts as one that others could hold up.
	activeFor = 5 * time.Second
)

// Pace divides CPU time. Go cannot tell whose work a goroutine does, so whoever does costly work for a caller says
// about what it took. A project is slowed only while another is active. A nil Pace slows nobody.
type Pace struct {
	// Cores is how many a project may keep busy.
	Cores float64

	mu sync.Mutex
	// paidAt is, for each project, when its work so far would have been done at its pace.
	paidAt map[uuid.UUID]time.Time
	// active has the two projects that were active last, the later one first.
	active [2]activity
}

type activity struct {
	project uuid.UUID
	at      time.Time
}

// Spend counts work that was done for an owner, and then waits for as long as the owner is ahead of its pace.
// The caller must hold nothing that other projects wait for.
func (p *Pace) Spend(ctx context.Context, o Owner, work time.Duration) {
	if wait := p.Charge(o, work); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// Charge is Spend without the wait, whose length it returns. With no work, it only says that the owner is active.
func (p *Pace) Charge(o Owner, work time.Duration) (wait time.Duration) {
	if p == nil {
		return 0
	}
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.othersActive(o, now) {
		delete(p.paidAt, o.Project)
		return 0
	}
	if p.paidAt == nil {
		p.paidAt = map[uuid.UUID]time.Time{}
	}
	owed := max(0, p.paidAt[o.Project].Sub(now)) + p.stretch(work)
	p.paidAt[o.Project] = now.Add(owed)
	return owed - p.stretch(burst)
}

func (p *Pace) stretch(work time.Duration) time.Duration {
	return time.Duration(float64(work) / p.Cores)
}

// othersActive does not count callers without a credential, or anyone could have a project slowed.
func (p *Pace) othersActive(o Owner, now time.Time) bool {
	other := p.active[0]
	if o != (Owner{}) {
		if other.project != o.Project {
			p.active[1] = other
		}
		p.active[0], other = activity{o.Project, now}, p.active[1]
	}
	return now.Sub(other.at) < activeFor
}

// Writer returns a writer that spends for each byte, so that io.TeeReader can pace what is read.
func (p *Pace) Writer(ctx context.Context, o Owner, perByte time.Duration) Budget {
	return func(bytes int64) error {
		p.Spend(ctx, o, time.Duration(bytes)*perByte)
		return nil
	}
}
