package share

import (
	"sync"

	"github.com/google/uuid"

	"infergate/internal/fault"
)

// zerosKept is how many owners a pool remembers though they hold nothing.
const zerosKept = 1000

// Pool is a bounded amount. A project may hold a part of what the other projects have left, and a credential the
// same part of what its project may hold beyond its other credentials.
//
// So a caller who is alone gets most of the pool, and however many take all that they can, there is room for one more.
type Pool struct {
	// Name is the limit's key in the configuration, and its value, for errors.
	Name string
	// Size is the whole, and Percent that part.
	Size, Percent int64

	mu   sync.Mutex
	used int64
	// These keep their zeros until there are many: adding and deleting keys would cost more than all else here.
	projects    map[uuid.UUID]int64
	credentials map[Owner]int64
}

// Used returns how much is held.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// Take adds n to what an owner holds, or fails with LIMIT_EXCEEDED.
func (p *Pool) Take(o Owner, n int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	project, credential := p.projects[o.Project], p.credentials[o]
	projectRoom := (p.Size - p.used + project) * p.Percent / 100
	credentialRoom := (projectRoom - project + credential) * p.Percent / 100
	if credential+n <= credentialRoom {
		p.add(o, n)
		return nil
	}
	who := "this credential has used its"
	switch {
	case o == Owner{}:
		who = "callers without a credential have used their"
	case project+n > projectRoom:
		who = "this project has used its"
	}
	return fault.New(fault.LimitExceeded, "%s share of %s; ask for less at once, or try again shortly", who, p.Name)
}

// Give returns what an owner has taken.
func (p *Pool) Give(o Owner, n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(o, -n)
}

func (p *Pool) add(o Owner, n int64) {
	if p.projects == nil {
		p.projects, p.credentials = map[uuid.UUID]int64{}, map[Owner]int64{}
	}
	p.used += n
	p.projects[o.Project] += n
	p.credentials[o] += n
	if p.credentials[o] == 0 && len(p.credentials) > zerosKept {
		delete(p.credentials, o)
	}
	if p.projects[o.Project] == 0 && len(p.projects) > zerosKept {
		delete(p.projects, o.Project)
	}
}
