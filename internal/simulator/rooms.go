package simulator

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"
)

const (
	// claimPath stands for the side channel over which real engines move their KV cache.
	claimPath = "/simulator/blocks"
	// handshakeTimeout is how long either side of a handshake waits for the other.
	handshakeTimeout = 30 * time.Second
)

// blocks stand for the KV cache of one prompt.
type blocks struct {
	RequestHash string
	Cached      int
}

// requestHash is equal on both legs of a handshake only if they carry the same request.
func requestHash(id string, req *request) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(id+"\n"+req.Model+"\n"+req.prompt())))
}

// room is where a prefill replica leaves blocks for one decode replica. Either may come first.
type room struct {
	blocks        blocks
	filled, taken chan struct{}
	fill, take    sync.Once
}

type rooms struct{ byName sync.Map }

func (rs *rooms) open(name string) *room {
	found, loaded := rs.byName.LoadOrStore(name, &room{filled: make(chan struct{}), taken: make(chan struct{})})
	if !loaded {
		time.AfterFunc(handshakeTimeout, func() { rs.byName.Delete(name) })
	}
	return found.(*room)
}

func (rs *rooms) fill(name string, b blocks) (*room, error) {
	r := rs.open(name)
	var err error = refuse(http.StatusBadRequest, "room %s has been used already", name)
	r.fill.Do(func() {
		r.blocks, err = b, nil
		close(r.filled)
	})
	return r, err
}

// claim hands a room's blocks to a decode replica, once.
func (s *Simulator) claim(w http.ResponseWriter, r *http.Request) error {
	if s.settings.Role != RolePrefill {
		return notFound(w, r)
	}
	name := r.URL.Query().Get("room")
	room := s.rooms.open(name)
	if err := await(r.Context(), room.filled, "no prefill request came to room "+name); err != nil {
		return err
	}
	var err error = refuse(http.StatusGone, "the blocks of room %s have been taken already", name)
	room.take.Do(func() {
		close(room.taken)
		err = json.NewEncoder(w).Encode(room.blocks)
	})
	return err
}

// fetch takes blocks from the prefill replica at address, and names that replica in the answer.
func fetch(ctx context.Context, w http.ResponseWriter, address, room, hash string, a *answer) error {
	claim, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+claimPath+"?room="+url.QueryEscape(room), nil)
	if err != nil {
		return refuse(http.StatusBadRequest, "%q is not the address of a prefill replica", address)
	}
	res, err := sideChannel.RoundTrip(claim)
	if err != nil {
		return refuse(http.StatusInternalServerError, "the prefill replica cannot be reached: %v", err)
	}
	defer func() { _ = res.Body.Close() }()
	var b blocks
	if res.StatusCode != http.StatusOK || json.NewDecoder(res.Body).Decode(&b) != nil {
		return refuse(http.StatusInternalServerError, "the prefill replica has no blocks in room %s: %s", room, res.Status)
	}
	if b.RequestHash != hash {
		return refuse(http.StatusBadRequest, "prefill and decode got different prompts, models or request IDs")
	}
	a.cached = b.Cached
	w.Header().Set("X-Simulator-Prefill", res.Header.Get("X-Simulator-Replica"))
	w.Header().Set("X-Simulator-Prefill-Label", res.Header.Get("X-Simulator-Label"))
	return nil
}

var sideChannel = &http.Transport{DisableKeepAlives: true}

func await(ctx context.Context, signal <-chan struct{}, otherwise string) error {
	select {
	case <-signal:
		return nil
	case <-time.After(handshakeTimeout):
		return refuse(http.StatusInternalServerError, "%s within %s", otherwise, handshakeTimeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}
