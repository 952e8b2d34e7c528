package admit

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"infergate/internal/config"
	"infergate/internal/gateway/refusal"
)

// FirstBuffer is the most that is set aside on the word of Content-Length alone.
const FirstBuffer = 64 << 10

// Memory bounds what the bodies of requests take up, each and together.
type Memory struct {
	Limits *config.Limits
	used   atomic.Int64
}

// Used returns the bytes that bodies take up.
func (m *Memory) Used() int64 { return m.used.Load() }

// Read reads a body of a length, which is negative if it is not known. It takes memory only as bytes arrive.
// Callers without a credential get half of it, so that they cannot crowd out the others.
func (m *Memory) Read(from io.Reader, length int64, anonymous bool) (data []byte, release func(), err error) {
	most, room := int64(m.Limits.InferenceBodyBytes), int64(m.Limits.InferenceBufferBytes)
	if length > most {
		return nil, nil, m.tooLarge()
	}
	if length < 0 {
		length = most + 1
	}
	if anonymous {
		room = max(room/2, min(room, most))
	}
	for int64(len(data)) < length && err == nil {
		if len(data) == cap(data) {
			data, err = m.grow(data, min(length, max(FirstBuffer, 8*int64(cap(data)))), room)
			continue
		}
		var n int
		n, err = from.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
	}
	reserved := int64(cap(data))
	release = func() { m.used.Add(-reserved) }
	switch {
	case int64(len(data)) > most:
		err = m.tooLarge()
	case err == nil || errors.Is(err, io.EOF):
		return data, release, nil
	}
	release()
	return nil, nil, fmt.Errorf("read the body: %w", err)
}

func (m *Memory) grow(data []byte, size, room int64) ([]byte, error) {
	more := size - int64(cap(data))
	if m.used.Add(more) > room {
		m.used.Add(-more)
		return data, refusal.Temporary("server_busy",
			"The bodies of other requests fill limits.inference-buffer-bytes (%s). Try again shortly.", m.Limits.InferenceBufferBytes)
	}
	return append(make([]byte, 0, size), data...), nil
}

func (m *Memory) tooLarge() error {
	return refusal.New(http.StatusRequestEntityTooLarge, "body_too_large",
		"The body is larger than %s. Send less, or raise limits.inference-body-bytes.", m.Limits.InferenceBodyBytes)
}
