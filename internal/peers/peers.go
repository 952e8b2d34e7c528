package peers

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
	"github.com/lib/pq"

	"infergate/internal/fault"
	"infergate/internal/proxy/meter"
	"infergate/internal/proxy/route"
	"infergate/internal/store"
)

// instanceFile, in the data directory, lets a restarted instance take over its own lease and heartbeat.
const instanceFile = "instance"

// Options are what an instance brings to the others.
type Options struct {
	Store *store.Store
	Feed  *Feed
	// DatabaseURL is empty on SQLite.
	DatabaseURL string
	// Dir is the data directory, which the caller has locked.
	Dir string
	// LocalGroups names the local resource groups. An instance that has any must be the only one.
	LocalGroups []string

	Table   *route.Table
	Meter   *meter.Meter
	Limiter *meter.Limiter
	Log     *slog.Logger
}

// Peers is this instance among all that share its database. On SQLite it is alone, and writes nothing.
type Peers struct {
	Options
	id uuid.UUID
	// run tells this process's counters from those of an earlier one with the same id.
	run      uuid.UUID
	seat     *store.Seat
	news     chan struct{}
	campaign chan struct{}
	leads    atomic.Bool
	resigned context.Context
	resign   context.CancelFunc

	mu     sync.Mutex
	others map[uuid.UUID]other
	// asOf is the change number when others was read, readAt the time, and inTouchSince the time since
	// which no reading has failed.
	asOf                 int64
	readAt, inTouchSince time.Time
	// remote sums what the others have counted since this instance first heard of each.
	remote map[meter.Source]meter.Totals
}

// Join makes this instance known. It must come before the routing table is first loaded, so that no
// replica is stopped without this instance having been asked.
func Join(ctx context.Context, o Options) (*Peers, error) {
	p := &Peers{
		Options: o, run: uuid.New(), news: make(chan struct{}, 1), campaign: make(chan struct{}, 1),
		remote: map[meter.Source]meter.Totals{},
	}
	p.resigned, p.resign = context.WithCancel(context.Background())
	if !o.Store.Shared() {
		return p, nil
	}
	var err error
	if p.id, err = identify(o.Dir); err != nil {
		return nil, err
	}
	if err := p.sit(ctx); err != nil {
		return nil, err
	}
	if err := p.beat(ctx, false); err != nil {
		p.seat.Close()
		return nil, fmt.Errorf("write the first heartbeat: %w", err)
	}
	return p, nil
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

// sit claims the database. It waits a little, as a process that was just killed may still have its claim.
func (p *Peers) sit(ctx context.Context) (err error) {
	for range 10 {
		if p.seat, err = p.Store.TakeSeat(ctx, len(p.LocalGroups) > 0); err != nil || p.seat != nil {
			return err
		}
		if !sleep(ctx, 100*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	if len(p.LocalGroups) > 0 {
		return fault.New(fault.Conflict, "another instance uses this database, and the resource group %q is local, so it belongs to one instance; "+
			"stop the other, or put every group on Kubernetes (--kubeconfig or --in-cluster does so for \"default\")", p.LocalGroups[0])
	}
	return fault.New(fault.Conflict, "another instance uses this database with a local resource group, which belongs to one instance; "+
		"stop it, or put all of its groups on Kubernetes")
}

// Run keeps in touch until ctx ends, and then leaves. End it only after the last request has finished. It
// fails if another instance has claimed the database in a way that excludes this one.
func (p *Peers) Run(ctx context.Context) error {
	if !p.Store.Shared() {
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-p.Table.Notices():
				signal(p.news)
			}
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	beaten := make(chan struct{}, 1)
	helpers.Go(func() { p.listen(ctx, beaten) })
	helpers.Go(func() { p.watch(ctx, beaten) })
	err := p.pulse(ctx)
	cancel()
	helpers.Wait()
	p.leave(ctx)
	return err
}

// listen turns PostgreSQL's notices into wake-ups. They only save time: everything is polled too.
func (p *Peers) listen(ctx context.Context, beaten chan struct{}) {
	listener := pq.NewListener(p.DatabaseURL, 100*time.Millisecond, 2*time.Second, nil)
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
				p.Feed.Wake()
			} else {
				signal(beaten)
				signal(p.campaign)
			}
		}
	}
}

// News signals, to one receiver, that Drained may have another answer.
func (p *Peers) News() <-chan struct{} { return p.news }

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
