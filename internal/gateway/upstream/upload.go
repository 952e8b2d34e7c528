package upstream

import (
	"io"
	"net/http"
	"sync"

	"infergate/internal/traffic"
)

// Upload lends a client's body to a transport, to be passed on as it comes. A transport reads on a goroutine of
// its own, and must neither close the body nor read it after the request has ended.
type Upload struct {
	From io.Reader
	// Length is negative if it is not known.
	Length int64
	// Excerpt, if set before the upload is sent, takes what is read.
	Excerpt *traffic.Excerpt

	mu          sync.Mutex
	read, ended bool
}

func (u *Upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	ended := u.ended
	u.read = true
	u.mu.Unlock()
	if ended {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := u.From.Read(p)
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.Excerpt != nil && !u.ended {
		u.Excerpt.Add(p[:n])
	}
	return n, err
}

// Close does nothing, so that the upload can still go to another replica.
func (u *Upload) Close() error { return nil }

// End makes all further reads fail. It does nothing for a nil upload.
func (u *Upload) End() {
	if u != nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.ended = true
	}
}

func (u *Upload) begun() bool {
	if u == nil {
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.read
}
