// Package cluster is what the instances of an installation know of each other: who leads, and what
// requests each is serving.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"infergate/internal/feed"
	"infergate/internal/store"
	"infergate/internal/traffic"
)

// instanceFile, in the data directory, lets a restarted instance take over its own lease and heartbeat.
const instanceFile = "instance"

// Catalog is what the gateway can say of the requests that it carries.
type Catalog interface {
	Report() traffic.Report
	// Notices signals that a Report may let a drain finish, or that the Ejections have changed.
	Notices() <-chan struct{}
	InUse(traffic.Source) bool
	Ejections() map[uuid.UUID]traffic.Ejection
	// ObserveOthers takes how many requests the other instances run or queue, by deployment.
	ObserveOthers(requests map[uuid.UUID]int)
}

// Limiter holds credentials to limits that all instances share.
type Limiter interface {
	Spent() map[uuid.UUID]traffic.Spent
	Observe(instance uuid.UUID, spent map[uuid.UUID]traffic.Spent)
	// Open counts the requests under way by credential, and ObserveOpen takes the sum of the others' counts.
	Open() map[uuid.UUID]int
	ObserveOpen(map[uuid.UUID]int)
}

// Options are what an instance brings to the others.
type Options struct {
	Store *store.Store
	Feed  *feed.Feed
	// Dir is the data directory, which the caller has locked.
	Dir string
	// LocalGroups names the local resource groups. An instance that has any must be the only one.
	LocalGroups []string

	Catalog Catalog
	Meter   *traffic.Meter
	Limiter Limiter
	Log     *slog.Logger
}

// Member is this instance among all that share its database. On SQLite it is alone, and writes nothing.
type Member struct {
	Options
	id uuid.UUID
	// run tells this process's counters from those of an earlier one with the same id.
	run        uuid.UUID
	claim      *store.AdvisoryLock
	news       chan struct{}
	leaseFreed chan struct{}
	leads      atomic.Bool
	resigned   context.Context
	resign     context.CancelFunc

	mu     sync.Mutex
	others map[uuid.UUID]other
	// asOf is the change number when others was read, readAt the time, and inTouchSince the time since
	// which no reading has failed.
	asOf                 int64
	readAt, inTouchSince time.Time
	// remote sums what the others have counted since this instance first heard of each.
	remote traffic.Meter
}

// Join makes this instance known. It must come before the catalog is first loaded, so that no
// replica is stopped without this instance having been asked.
func Join(ctx context.Context, o Options) (*Member, error) {
	m := &Member{
		Options: o, run: uuid.New(), news: make(chan struct{}, 1), leaseFreed: make(chan struct{}, 1),
	}
	m.resigned, m.resign = context.WithCancel(context.Background())
	if !o.Store.Shared() {
		return m, nil
	}
	var err error
	if m.id, err = identify(o.Dir); err != nil {
		return nil, err
	}
	if err := m.claimDatabase(ctx); err != nil {
		return nil, err
	}
	if err := m.beat(ctx, false); err != nil {
		m.claim.Close()
		return nil, fmt.Errorf("write the first heartbeat: %w", err)
	}
	return m, nil
}

// identify returns an ID that lasts as long as the data directory, and that a copy of it does not share.
func identify(dir string) (uuid.UUID, error) {
	path, err := filepath.Abs(filepath.Join(dir, instanceFile))
	if err != nil {
		return uuid.Nil, fmt.Errorf("find the data directory: %w", err)
	}
	seed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		seed = []byte(rand.Text())
		err = os.WriteFile(path, seed, 0o600)
	}
	if err != nil {
		return uuid.Nil, fmt.Errorf("keep this instance's ID: %w", err)
	}
	host, _ := os.Hostname()
	return uuid.NewSHA1(uuid.Nil, fmt.Appendf(seed, " %s %s", host, path)), nil
}

// Run keeps in touch until ctx ends, and then leaves. End it only after the last request has finished. It
// fails if another instance has claimed the database in a way that excludes this one.
func (m *Member) Run(ctx context.Context) error {
	if !m.Store.Shared() {
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-m.Catalog.Notices():
				signal(m.news)
			}
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	beaten := make(chan struct{}, 1)
	helpers.Go(func() { m.listen(ctx, beaten) })
	helpers.Go(func() { m.watch(ctx, beaten) })
	helpers.Go(func() { m.sendHeartbeats(ctx) })
	err := m.keepClaim(ctx)
	cancel()
	helpers.Wait()
	m.leave(ctx)
	return err
}

// listen turns PostgreSQL's notices into wake-ups. They only save time: everything is polled too.
func (m *Member) listen(ctx context.Context, beaten chan struct{}) {
	listener := m.Store.Listener()
	defer listener.Close()
	go func() {
		// These wait for a connection, until the listener is closed.
		_ = listener.Listen(store.Channel)
		_ = listener.Listen(store.BeatChannel)
	}()
	for {
		select {
		case <-ctx.Done():
			return
		case notice := <-listener.Notify:
			if notice == nil || notice.Channel == store.Channel {
				m.Feed.Wake()
			} else {
				signal(beaten)
				signal(m.leaseFreed)
			}
		}
	}
}

// News signals, to one receiver, that Drained or Ejections may have another answer.
func (m *Member) News() <-chan struct{} { return m.news }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
