// Package queue decides which waiting request gets the next place on a deployment's replicas. The higher priority
// goes first. Within one, projects and then their credentials get equal shares of tokens.
//
// It knows nothing of replicas: each request brings the function by which it takes a place. After every call,
// no request waits that could take one.
package queue

import (
	"slices"
	"sync"
	"time"

	"infergate/internal/share"
	"infergate/internal/spec"
)

const (
	// reserveFor is how long after a request of a higher priority those of LOW or less leave a place free.
	reserveFor = time.Minute
	// lookAhead is how many waiting requests are asked whether a free replica has their prompt cached.
	lookAhead = 32
	// mostOvertaken is how often the first in line gives way to such a request.
	mostOvertaken = 8
	// recheckEvery is for the places that time alone frees, as when an ejection or a reserve ends.
	recheckEvery = 250 * time.Millisecond
)

// Offer is the terms on which a request may take a place.
type Offer struct {
	// LeaveOne keeps it from taking the last free place of several.
	LeaveOne bool
	// CachedOnly keeps it from a replica that has less of its prompt cached than another has.
	CachedOnly bool
}

// Ticket is one request's time in the queue, and on its place.
type Ticket struct {
	Priority spec.Priority
	Owner    share.Owner
	// Tokens is what the request is charged as it gets its place. The rest is charged as it leaves.
	Tokens int64
	// Again puts it ahead of its credential's other requests, as it has had a place before.
	Again bool
	// Take takes a place if one will do, and reports whether it has. It is called under the queue's lock.
	Take func(Offer) bool

	flow      *flow
	state     state
	overtaken int
	decided   chan struct{}
}

type state int

const (
	outside state = iota
	waiting
	running
)

// Decided is closed once a request that had to wait has its place, or has been pushed out of a full queue.
func (t *Ticket) Decided() <-chan struct{} { return t.decided }

// Queue is the waiting requests of one deployment.
type Queue struct {
	// Full reports whether no request at all could take a place. It spares asking each.
	Full func() bool

	mu         sync.Mutex
	priorities [spec.Priorities]flow
	// higherSeen has, for each priority, when a request of a higher one last came or ended.
	higherSeen [spec.Priorities]time.Time
	turns      uint64
	rechecking bool
}

// Enter gives a request a place and returns true, or else has it wait. If more than limit then wait, the newest
// request of the caller with the most, in the lowest priority, is pushed out. That may be this one.
//
// Whatever becomes of the request, it must Leave.
func (q *Queue) Enter(t *Ticket, limit int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.arrive(t) {
		return true
	}
	t.decided = make(chan struct{})
	if t.Again {
		t.flow.line = slices.Insert(t.flow.line, 0, t)
	} else {
		t.flow.line = append(t.flow.line, t)
	}
	if q.waiting() > limit {
		q.pushOut()
	}
	q.recheckLater()
	return false
}

// TryEnter is Enter for a request that does not wait. It must Leave only if it has got a place.
func (q *Queue) TryEnter(t *Ticket) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.arrive(t) {
		t.state = outside
		t.flow.end(1, 0, 0)
	}
	return t.state == running
}

func (q *Queue) arrive(t *Ticket) (placed bool) {
	q.notice(t)
	q.turns++
	t.flow, t.state = q.priorities[t.Priority.Rank()].child(t.Owner.Project).child(t.Owner.Credential), waiting
	t.flow.addWaiting(q.turns)
	if placed = t.Take(q.offer(t.Priority.Rank())); placed { // no waiting request could use that place
		q.start(t)
	}
	return placed
}

// Withdraw ends a request's wait. It reports true instead if the request has its place.
func (q *Queue) Withdraw(t *Ticket) (placed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.withdraw(t)
	return t.state == running
}

// Leave ends a request that used so many tokens in all. If it has a place, release is called to give that back,
// under the queue's lock, so that no newcomer can take the place ahead of those that wait.
func (q *Queue) Leave(t *Ticket, tokens int64, release func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.withdraw(t)
	if t.state == running {
		t.state = outside
		t.flow.end(0, 1, max(0, tokens-t.Tokens))
		q.notice(t)
		release()
		q.dispatch()
	}
}

// Dispatch gives out the places that have come free by other means, as with a new replica.
func (q *Queue) Dispatch() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dispatch()
}

// Waiting counts the requests that wait.
func (q *Queue) Waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting()
}

func (q *Queue) waiting() (n int) {
	for i := range q.priorities {
		n += q.priorities[i].waiting
	}
	return n
}

func (q *Queue) notice(t *Ticket) {
	now := time.Now()
	for rank := t.Priority.Rank() + 1; rank < spec.Priorities; rank++ {
		q.higherSeen[rank] = now
	}
}

func (q *Queue) offer(rank int) Offer {
	return Offer{LeaveOne: rank >= spec.Low.Rank() && time.Since(q.higherSeen[rank]) < reserveFor}
}

func (q *Queue) dispatch() {
	for rank := range q.priorities {
		for f := &q.priorities[rank]; f.waiting > 0 && !q.Full(); {
			t := placeOne(f, q.offer(rank))
			if t == nil {
				break
			}
			t.leaveLine()
			q.start(t)
			close(t.decided)
		}
	}
}

// placeOne returns the request of a priority that has taken a place, or nil if none can. Were the first in line
// always to get it, prompts would go to whichever replica came free, and find no cache there.
func placeOne(f *flow, offer Offer) (placed *Ticket) {
	var first *Ticket
	asked := 0
	f.inOrder(true, func(t *Ticket, isClose bool) bool {
		if asked++; asked == 1 {
			first = t
		}
		if isClose && t.Take(Offer{LeaveOne: offer.LeaveOne, CachedOnly: true}) {
			placed = t
			first.overtaken++
		}
		return placed == nil && asked < lookAhead && first.overtaken < mostOvertaken
	})
	if placed == nil {
		f.inOrder(true, func(t *Ticket, _ bool) bool {
			if t.Take(offer) {
				placed = t
			}
			return placed == nil
		})
	}
	return placed
}

func (q *Queue) start(t *Ticket) {
	q.turns++
	t.state = running
	t.flow.start(t.Tokens, q.turns)
}

func (q *Queue) withdraw(t *Ticket) {
	if t.state == waiting {
		t.state = outside
		t.leaveLine()
		t.flow.end(1, 0, 0)
	}
}

func (t *Ticket) leaveLine() {
	i := slices.Index(t.flow.line, t)
	t.flow.line = slices.Delete(t.flow.line, i, i+1)
}

func (q *Queue) pushOut() {
	for rank := len(q.priorities) - 1; rank >= 0; rank-- {
		if f := &q.priorities[rank]; f.waiting > 0 {
			line := f.longest().line
			t := line[len(line)-1]
			q.withdraw(t)
			close(t.decided)
			return
		}
	}
}

func (q *Queue) recheckLater() {
	if q.rechecking || q.waiting() == 0 {
		return
	}
	q.rechecking = true
	time.AfterFunc(recheckEvery, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.rechecking = false
		q.dispatch()
		q.recheckLater()
	})
}
