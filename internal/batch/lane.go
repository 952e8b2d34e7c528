package batch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/traffic"
)

const (
	// While live requests keep lines back, a lane looks again every recheckEvery, and lets one through after longestPause.
	recheckEvery = 10 * time.Millisecond
	longestPause = 2 * time.Second
)

// lane is the way of all batches to one model. It lets as many lines through as its pace allows, in equal parts for each project.
type lane struct {
	mu   sync.Mutex
	pace pace
	// running counts the lines under way, in all and by project.
	running   int
	byProject map[uuid.UUID]int
	waiting   []*waiter
	// deployments answer for the model, and seen is their live requests as last observed.
	deployments []uuid.UUID
	seen        *traffic.Totals
	// live counts those that are under way on this instance.
	live       func() int
	lastTurn   time.Time
	rechecking bool
}

type waiter struct {
	project uuid.UUID
	turn    chan struct{}
}

// enter returns nil when it is a line's turn. The line must then leave.
func (l *lane) enter(ctx context.Context, project uuid.UUID) error {
	w := &waiter{project, make(chan struct{})}
	l.change(func() { l.waiting = append(l.waiting, w) })
	select {
	case <-w.turn:
		return nil
	case <-ctx.Done():
	}
	l.change(func() {
		if i := slices.Index(l.waiting, w); i >= 0 {
			l.waiting = slices.Delete(l.waiting, i, i+1)
		} else {
			l.count(project, -1)
		}
	})
	return context.Cause(ctx)
}

// leave takes what became of a line that was sent at some time.
func (l *lane) leave(project uuid.UUID, sent time.Time, o outcome) {
	l.change(func() {
		switch l.count(project, -1); {
		case o.overloaded:
			l.pace.refused(sent, time.Now())
		case o.verdict == succeeded:
			// An engine reads about ten tokens in the time in which it writes one.
			l.pace.answered(sent, time.Now(), 1+float64(o.usage.output)+float64(o.usage.input-o.usage.cached)/10)
		}
	})
}

func (l *lane) count(project uuid.UUID, n int) {
	l.running += n
	l.byProject[project] += n
}

// change makes a change under the lock, and then gives out the turns that are free.
func (l *lane) change(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	for now := time.Now(); len(l.waiting) > 0 && l.running < l.pace.width(now); l.lastTurn = now {
		if l.running >= l.pace.beside(l.live(), now) && (l.running > 0 || now.Sub(l.lastTurn) < longestPause) {
			l.recheck()
			return
		}
		next := slices.MinFunc(l.waiting, func(a, b *waiter) int { return l.byProject[a.project] - l.byProject[b.project] })
		l.waiting = slices.DeleteFunc(l.waiting, func(w *waiter) bool { return w == next })
		l.count(next.project, 1)
		close(next.turn)
	}
}

// recheck stands in for the end of a live request, of which nobody tells the lane.
func (l *lane) recheck() {
	if !l.rechecking {
		l.rechecking = true
		time.AfterFunc(recheckEvery, func() { l.change(func() { l.rechecking = false }) })
	}
}

// observe takes each deployment's totals, of which only live requests have a time to the first token.
func (l *lane) observe(totals map[uuid.UUID]traffic.Totals) {
	l.change(func() {
		var sum traffic.Totals
		for _, id := range l.deployments {
			sum = sum.Add(totals[id])
		}
		if count := sum.FirstToken.Count(); l.seen != nil {
			l.pace.sawLive(time.Now(), count-l.seen.FirstToken.Count(), sum.FirstTokenSum-l.seen.FirstTokenSum)
		} else if count >= liveSamples {
			l.pace.usual = sum.FirstTokenSum / time.Duration(count) // from before any batch
		}
		l.seen = &sum
	})
}

// lanes has one for each model that a batch is running on.
type lanes struct {
	mu      sync.Mutex
	byModel map[uuid.UUID]*lane
	users   map[*lane]int
}

// open returns a model's lane, and the function to call when the batch has done with it.
func (all *lanes) open(model uuid.UUID, deployments []uuid.UUID, live func() int) (*lane, func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	l := all.byModel[model]
	if l == nil {
		l = &lane{pace: newPace(time.Now()), byProject: map[uuid.UUID]int{}, deployments: deployments, live: live}
		all.byModel[model] = l
	}
	all.users[l]++
	return l, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if all.users[l]--; all.users[l] == 0 {
			delete(all.users, l)
			delete(all.byModel, model)
		}
	}
}

func (all *lanes) observe(read func() map[traffic.Source]traffic.Totals) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.byModel) == 0 {
		return
	}
	totals := map[uuid.UUID]traffic.Totals{}
	for source, t := range read() {
		totals[source.Deployment] = totals[source.Deployment].Add(t)
	}
	for _, l := range all.byModel {
		l.observe(totals)
	}
}
