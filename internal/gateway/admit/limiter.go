package admit

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/access"
	"infergate/internal/traffic"
)

const (
	// span is the seconds that a limit applies to.
	span = 60
	// forgetAfter is the seconds after which an idle credential or a silent peer is forgotten.
	forgetAfter = 10 * span
)

func add(s *traffic.Spent, more traffic.Spent, sign int64) {
	s.Requests += sign * more.Requests
	s.Tokens += sign * more.Tokens
}

// reaches reports whether s has used up a limit, whose zeros mean none.
func reaches(s, limit traffic.Spent) bool {
	return limit.Requests > 0 && s.Requests >= limit.Requests || limit.Tokens > 0 && s.Tokens >= limit.Tokens
}

// Limiter holds credentials to their limits. For rates it keeps a window instead of a bucket,
// because tokens are known only after they are spent, and peers tell of theirs later still.
type Limiter struct {
	mu      sync.Mutex
	windows map[uuid.UUID]*window
	peers   map[uuid.UUID]peer
	// open and openElsewhere count requests under way, here and on the other instances.
	open, openElsewhere map[uuid.UUID]int
}

// NewLimiter returns a limiter that has counted nothing.
func NewLimiter() *Limiter {
	return &Limiter{windows: map[uuid.UUID]*window{}, peers: map[uuid.UUID]peer{}, open: map[uuid.UUID]int{}}
}

type window struct {
	seconds [span]traffic.Spent
	sum     traffic.Spent
	latest  int64         // the second that seconds runs up to
	own     traffic.Spent // on this instance, ever
}

type peer struct {
	spent map[uuid.UUID]traffic.Spent
	heard int64
}

func (l *Limiter) window(credential uuid.UUID, now time.Time) *window {
	w := l.windows[credential]
	if w == nil {
		w = &window{}
		l.windows[credential] = w
	}
	for w.latest = max(w.latest, now.Unix()-span); w.latest < now.Unix(); {
		w.latest++
		add(&w.sum, w.seconds[w.latest%span], -1)
		w.seconds[w.latest%span] = traffic.Spent{}
	}
	return w
}

func (w *window) spend(s traffic.Spent) {
	add(&w.seconds[w.latest%span], s, 1)
	add(&w.sum, s, 1)
}

// wait returns the seconds until the window is within a limit.
func (w *window) wait(limit traffic.Spent) (seconds int) {
	for left := w.sum; reaches(left, limit); {
		seconds++
		add(&left, w.seconds[(w.latest+int64(seconds))%span], -1)
	}
	return seconds
}

// Admit counts a request against its limits, or refuses it. Either way it returns the headers for its answer.
// A request that was admitted must be Done.
func (l *Limiter) Admit(ctx context.Context, limits []access.Limits, now time.Time) (http.Header, error) {
	if len(limits) == 0 {
		return nil, nil
	}
	for began := now; ; {
		header, stale, err := l.admit(limits, now)
		if !stale || now.Sub(began) > newsTimeout {
			return header, err
		}
		select {
		case now = <-time.After(newsTimeout / 20):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *Limiter) admit(limits []access.Limits, now time.Time) (header http.Header, stale bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if header, err = l.checkRates(limits, now); err == nil {
		stale, err = l.checkConcurrency(limits)
	}
	if err != nil {
		return header, stale, err
	}
	for _, limit := range limits {
		if limit.Rate != (traffic.Spent{}) {
			l.charge(limit.ID, traffic.Spent{Requests: 1}, now)
		}
		if limit.Concurrency > 0 {
			l.open[limit.ID]++
		}
	}
	return header, false, nil
}

// Check tests the rates as Admit does, but counts nothing. It spares reading the body of a request that would be refused.
func (l *Limiter) Check(limits []access.Limits, now time.Time) (http.Header, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.checkRates(limits, now)
}

// Done ends a request that was admitted with these limits, and counts its tokens.
func (l *Limiter) Done(limits []access.Limits, tokens int64, now time.Time) {
	if len(limits) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, limit := range limits {
		if limit.Rate.Tokens > 0 {
			l.charge(limit.ID, traffic.Spent{Tokens: tokens}, now)
		}
		if limit.Concurrency > 0 {
			if l.open[limit.ID]--; l.open[limit.ID] == 0 {
				delete(l.open, limit.ID)
			}
		}
	}
}

func (l *Limiter) charge(credential uuid.UUID, s traffic.Spent, now time.Time) {
	w := l.window(credential, now)
	w.spend(s)
	add(&w.own, s, 1)
}

// Spent returns what each credential in use has spent on this instance, for its peers to Observe.
func (l *Limiter) Spent() map[uuid.UUID]traffic.Spent {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := time.Now().Unix() - forgetAfter
	maps.DeleteFunc(l.windows, func(_ uuid.UUID, w *window) bool { return w.latest < old })
	maps.DeleteFunc(l.peers, func(_ uuid.UUID, p peer) bool { return p.heard < old })
	spent := map[uuid.UUID]traffic.Spent{}
	for credential, w := range l.windows {
		if w.own != (traffic.Spent{}) {
			spent[credential] = w.own
		}
	}
	return spent
}

// Observe counts what another instance has spent since it was last observed. The first time, or after a
// long silence, there is no telling how much of that was in the last minute, so nothing is counted.
func (l *Limiter) Observe(instance uuid.UUID, spent map[uuid.UUID]traffic.Spent) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.peers[instance]
	known := now.Unix()-before.heard < span
	l.peers[instance] = peer{spent, now.Unix()}
	for credential, s := range spent {
		add(&s, before.spent[credential], -1)
		if known && s != (traffic.Spent{}) && s.Requests >= 0 && s.Tokens >= 0 {
			l.window(credential, now).spend(s)
		}
	}
}
