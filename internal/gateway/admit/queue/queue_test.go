package queue

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/share"
	"infergate/internal/spec"
)

// model is replicas with places, and a queue before them.
type model struct {
	Queue
	free     []int
	total    int
	requests []*request
	// started has the requests in the order in which they got their places.
	started []*request
}

type request struct {
	Ticket
	// only is the one replica that will do, or -1. home has its prompt cached, or is -1. on is where it runs, or -1.
	only, home, on int
}

func newModel(places ...int) *model {
	m := &model{free: places}
	for _, n := range places {
		m.total += n
	}
	m.Full = func() bool { return slices.Max(m.free) == 0 }
	return m
}

func (m *model) placeFor(r *request, offer Offer) int {
	free := 0
	for _, n := range m.free {
		free += n
	}
	for i, n := range m.free {
		if n > 0 && (r.only < 0 || r.only == i) && (!offer.CachedOnly || r.home < 0 || r.home == i) && (!offer.LeaveOne || free > 1 || m.total == 1) {
			return i
		}
	}
	return -1
}

func owner(project, credential int) share.Owner {
	return share.Owner{Project: uuid.UUID{byte(project)}, Credential: uuid.UUID{byte(project), byte(credential)}}
}

func (m *model) send(priority spec.Priority, o share.Owner, tokens int64, change ...func(*request)) *request {
	r := &request{Ticket: Ticket{Priority: priority, Owner: o, Tokens: tokens}, only: -1, home: -1, on: -1}
	r.Take = func(offer Offer) bool {
		if r.on = m.placeFor(r, offer); r.on >= 0 {
			m.free[r.on]--
			m.started = append(m.started, r)
		}
		return r.on >= 0
	}
	for _, c := range change {
		c(r)
	}
	m.requests = append(m.requests, r)
	m.Enter(&r.Ticket, 100)
	return r
}

func (m *model) end(r *request, tokens int64) {
	m.requests = slices.DeleteFunc(m.requests, func(other *request) bool { return other == r })
	m.Leave(&r.Ticket, tokens, func() { m.free[r.on]++ })
}

func (m *model) endOldest() *request {
	r := m.requests[slices.IndexFunc(m.requests, func(r *request) bool { return r.state == running })]
	m.end(r, r.Tokens)
	return r
}

// run makes time stand still, so that the queue's own timer does not come between a test's steps.
func run(t *testing.T, m *model, test func(t *testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		test(t)
		for len(m.requests) > 0 {
			m.end(m.requests[0], 0)
		}
		time.Sleep(time.Second)
		assert.Zero(t, m.Waiting())
		for i := range m.priorities {
			assert.Empty(t, m.priorities[i].children, "nothing is remembered of an empty queue")
		}
	})
}

func TestNoPlaceIsIdleOrLeaks(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newModel(1+random.IntN(3), 1+random.IntN(3))
		places := slices.Clone(m.free)
		run(t, m, func(t *testing.T) {
			for range 400 {
				if random.IntN(100) < 40+int(seed%40) || len(m.requests) == 0 {
					priority := []spec.Priority{spec.High, spec.Normal, spec.Low, spec.Low}[random.IntN(4)]
					m.send(priority, owner(random.IntN(3), random.IntN(3)), 1+random.Int64N(100), func(r *request) {
						r.only, r.home, r.Again = max(-1, random.IntN(8)-6), random.IntN(3)-1, random.IntN(10) == 0
					})
				} else if r := m.requests[random.IntN(len(m.requests))]; random.IntN(2) == 0 || m.Withdraw(&r.Ticket) {
					m.end(r, random.Int64N(300)) // it has ended, hung up, or been pushed out
				}
				taken := []int{0, 0}
				for _, r := range m.requests {
					switch r.state {
					case running:
						taken[r.on]++
					case waiting:
						require.Negative(t, m.placeFor(r, m.offer(r.Priority.Rank())), "seed %d: a request waits beside a place", seed)
					}
				}
				require.Equal(t, places, []int{m.free[0] + taken[0], m.free[1] + taken[1]}, "seed %d", seed)
				require.LessOrEqual(t, m.Waiting(), 100)
			}
		})
		require.Equal(t, places, m.free, "seed %d", seed)
	}
}

func TestSharesAreFairToWithinOneRequest(t *testing.T) {
	const largest = 200
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 1))
		m, late := newModel(1+int(seed%4)), seed%4 == 0 // with one place, the size may as well be known only at the end
		run(t, m, func(t *testing.T) {
			// One project has one credential, and the other two. They differ in how many requests they send, and how large.
			sizes := map[share.Owner]int64{owner(1, 1): 1 + random.Int64N(largest), owner(2, 1): 1 + random.Int64N(largest), owner(2, 2): largest}
			size := map[*request]int64{}
			send := func(o share.Owner) {
				n := 1 + random.Int64N(sizes[o])
				known := n
				if late {
					known = 1
				}
				size[m.send(spec.Normal, o, known)] = n
			}
			blockers := make([]*request, m.total)
			for i := range blockers {
				blockers[i] = m.send(spec.High, owner(9, 9), 1)
			}
			for _, o := range []share.Owner{owner(1, 1), owner(2, 1), owner(2, 2)} {
				for range 6 + random.IntN(25) {
					send(o)
				}
			}
			for _, r := range blockers {
				m.end(r, 0)
			}
			for range 300 {
				r := m.requests[slices.IndexFunc(m.requests, func(r *request) bool { return r.state == running })]
				m.end(r, size[r])
				send(r.Owner)
				served := map[share.Owner]int64{}
				for _, r := range m.started {
					served[r.Owner] += size[r]
				}
				require.InDelta(t, served[owner(1, 1)], served[owner(2, 1)]+served[owner(2, 2)], largest, "seed %d: projects", seed)
				require.InDelta(t, served[owner(2, 1)], served[owner(2, 2)], largest, "seed %d: credentials", seed)
			}
		})
	}
}

func TestBeingIdleEarnsNoCredit(t *testing.T) {
	m := newModel(1)
	run(t, m, func(t *testing.T) {
		for range 50 {
			m.send(spec.Normal, owner(1, 1), 10)
		}
		for range 30 {
			m.endOldest()
		}
		m.started = nil
		for range 10 {
			m.send(spec.Normal, owner(2, 1), 10)
		}
		var projects []byte
		for i := range 6 {
			m.endOldest()
			projects = append(projects, m.started[i].Owner.Project[0])
		}
		assert.Equal(t, []byte{2, 1, 2, 1, 2, 1}, projects)
	})
}

func TestTheHigherPriorityGoesFirstAndLowLeavesAPlace(t *testing.T) {
	m := newModel(2)
	run(t, m, func(t *testing.T) {
		for range 5 {
			m.send(spec.Low, owner(1, 1), 1)
		}
		require.Len(t, m.started, 2, "alone, LOW takes every place")
		normal, high := m.send(spec.Normal, owner(2, 1), 1), m.send(spec.High, owner(3, 1), 1)
		m.endOldest()
		m.endOldest()
		require.Equal(t, []*request{high, normal}, m.started[2:])
		m.end(high, 1)
		m.end(normal, 1)
		assert.Equal(t, []int{1}, m.free)
		time.Sleep(reserveFor + time.Second)
		assert.Equal(t, 1, m.Waiting())
	})
}

func TestAFloodCannotFillTheQueueAgainstOthers(t *testing.T) {
	m := newModel(1)
	run(t, m, func(t *testing.T) {
		var flood []*request
		for range 102 {
			flood = append(flood, m.send(spec.Normal, owner(1, 1), 1))
		}
		polite := m.send(spec.Normal, owner(1, 2), 1)
		assert.Equal(t, []state{waiting, outside, outside, waiting}, []state{flood[99].state, flood[100].state, flood[101].state, polite.state})
		<-flood[100].Decided()
		assert.Equal(t, outside, m.send(spec.Low, owner(2, 1), 1).state)
	})
}

func TestAFreePlaceGoesToAPromptThatIsCachedThereButNotForEver(t *testing.T) {
	m := newModel(1, 1)
	run(t, m, func(t *testing.T) {
		at := func(home int) func(*request) { return func(r *request) { r.home = home } }
		m.send(spec.Normal, owner(1, 1), 1, func(r *request) { r.only = 1 })
		m.send(spec.Normal, owner(1, 1), 1, at(0))
		first := m.send(spec.Normal, owner(1, 1), 1, at(1))
		for range 20 {
			m.send(spec.Normal, owner(1, 1), 1, at(0))
		}
		for first.state == waiting {
			m.end(m.started[len(m.started)-1], 1)
		}
		assert.Len(t, m.started, 2+mostOvertaken+1)
	})
}
