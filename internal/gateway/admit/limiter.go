package admit

import (
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"

	"infergate/internal/traffic"
)

const (
	// span is the seconds that a limit applies to.
	span = 60
	// forgetAfter is the seconds after which an idle token or a silent peer is forgotten.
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

// Limiter holds access tokens to their limits over the last minute. It keeps a window instead of a bucket,
// because tokens are known only after they are spent, and peers tell of theirs later still.
type Limiter struct {
	mu      sync.Mutex
	windows map[uuid.UUID]*window
	peers   map[uuid.UUID]peer
}

// NewLimiter returns a limiter that has counted nothing.
func NewLimiter() *Limiter {
	return &Limiter{windows: map[uuid.UUID]*window{}, peers: map[uuid.UUID]peer{}}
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

func (l *Limiter) window(token uuid.UUID, now time.Time) *window {
	w := l.windows[token]
	if w == nil {
		w = &window{}
		l.windows[token] = w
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

// take counts so many requests and returns 0, or else returns the seconds until the token is within its limit.
// Either way it returns what the token had spent in the last minute.
func (l *Limiter) take(token uuid.UUID, limit traffic.Spent, requests int64, now time.Time) (wait int, spent traffic.Spent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.window(token, now)
	spent = w.sum
	for left := spent; reaches(left, limit); {
		wait++
		add(&left, w.seconds[(w.latest+int64(wait))%span], -1)
	}
	if wait == 0 {
		w.spend(traffic.Spent{Requests: requests})
		w.own.Requests += requests
	}
	return wait, spent
}

// Charge counts the tokens of a request that was admitted.
func (l *Limiter) Charge(token uuid.UUID, tokens int64, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.window(token, now)
	w.spend(traffic.Spent{Tokens: tokens})
	w.own.Tokens += tokens
}

// Spent returns what each token in use has spent on this instance, for its peers to Observe.
func (l *Limiter) Spent() map[uuid.UUID]traffic.Spent {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := time.Now().Unix() - forgetAfter
	maps.DeleteFunc(l.windows, func(_ uuid.UUID, w *window) bool { return w.latest < old })
	maps.DeleteFunc(l.peers, func(_ uuid.UUID, p peer) bool { return p.heard < old })
	spent := map[uuid.UUID]traffic.Spent{}
	for token, w := range l.windows {
		if w.own != (traffic.Spent{}) {
			spent[token] = w.own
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
	for token, s := range spent {
		add(&s, before.spent[token], -1)
		if known && s != (traffic.Spent{}) && s.Requests >= 0 && s.Tokens >= 0 {
			l.window(token, now).spend(s)
		}
	}
}
