package admit

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"runtime"
	"sync/atomic"

	"infergate/internal/config"
	"infergate/internal/gateway/refusal"
	"infergate/internal/share"
)

const (
	// FirstBuffer is the most that is set aside on the word of Content-Length alone.
	FirstBuffer = 64 << 10
	// growth is by how much a buffer grows each time that the bytes which have arrived fill it.
	growth = 4
)

// Memory bounds what the bodies of requests take up: each, each caller's, and all together.
type Memory struct {
	pool      *share.Pool
	bodyLimit config.Bytes
	// garbage counts the bytes of large buffers that were dropped since the last collection that it asked for.
	garbage atomic.Int64
}

// NewMemory returns memory that nobody has taken any of.
func NewMemory(limits config.Limits) *Memory {
	pool := config.Pool(limits, "inference-buffer-bytes", limits.InferenceBufferBytes)
	// A credential's share is a share of a share, and has to hold the largest form with its copy.
	pool.Percent = min(100, max(pool.Percent, int64(100*math.Sqrt(2*float64(limits.InferenceBodyBytes)/float64(pool.Size)))+1))
	return &Memory{pool: pool, bodyLimit: limits.InferenceBodyBytes}
}

// Used returns the bytes that bodies take up.
func (m *Memory) Used() int64 { return m.pool.Used() }

// CanKeep reports whether a body may stay in memory for as long as its answer streams. A large one may not while
// memory is short, since new requests need it more.
func (m *Memory) CanKeep(size int64) bool { return size <= FirstBuffer || !m.Short() }

// Short reports whether half of the memory is in use.
func (m *Memory) Short() bool { return m.Used() >= m.pool.Size/2 }

// Reservation is the memory that one request has taken.
type Reservation struct {
	memory  *Memory
	holding share.Holding
}

// Open makes the zero Reservation an empty one of an owner's.
func (r *Reservation) Open(m *Memory, owner share.Owner) {
	r.memory, r.holding.Pool, r.holding.Owner = m, m.pool, owner
}

// Grow takes more memory, or refuses the request.
func (r *Reservation) Grow(bytes int64) error { return Busy(r.holding.Grow(bytes)) }

// Release gives all of it back. The reservation can then grow again.
func (r *Reservation) Release() {
	if r.memory != nil {
		r.memory.dropped(r.holding.Shrink(0))
	}
}

// dropped has the collector run early. Left to itself, it would let garbage grow as large as all that is in use.
func (m *Memory) dropped(bytes int64) {
	if bytes >= int64(config.MiB) && m.garbage.Add(bytes) > max(m.pool.Size/8, int64(32*config.MiB)) {
		m.garbage.Store(0)
		go runtime.GC()
	}
}

// Read reads a body of a length, which is negative if it is not known. It takes memory only as bytes arrive.
func (r *Reservation) Read(from io.Reader, length int64) (data []byte, err error) {
	most := int64(r.memory.bodyLimit)
	if length > most {
		return nil, r.memory.tooLarge()
	}
	if length > FirstBuffer { // what would not fit now is refused before any of it is kept
		if err := r.Grow(length); err != nil {
			return nil, err
		}
		r.holding.Shrink(0)
	}
	if length < 0 {
		length = most
	}
	for int64(len(data)) < length && err == nil {
		if len(data) == cap(data) {
			data, err = r.enlarge(data, min(length, max(FirstBuffer, growth*int64(cap(data)))))
			continue
		}
		var n int
		n, err = from.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
	}
	if err == nil {
		if _, err = io.ReadFull(from, make([]byte, 1)); err == nil {
			err = r.memory.tooLarge()
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("read the body: %w", err)
	}
	return data, nil
}

func (r *Reservation) enlarge(data []byte, size int64) ([]byte, error) {
	if err := r.Grow(size - int64(cap(data))); err != nil {
		return nil, err
	}
	defer r.memory.dropped(int64(cap(data)))
	return append(make([]byte, 0, size), data...), nil
}

func (m *Memory) tooLarge() error {
	return refusal.New(http.StatusRequestEntityTooLarge, "body_too_large",
		"The body is larger than %s. Send less, or raise limits.inference-body-bytes.", m.bodyLimit)
}

// Busy turns the error of a shared pool, if there is one, into a refusal.
func Busy(err error) error {
	if err == nil {
		return nil
	}
	return refusal.Temporary("server_busy", "The request was not taken, as %v.", err)
}
