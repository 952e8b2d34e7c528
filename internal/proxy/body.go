package proxy

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"infergate/internal/proxy/openai"
	"infergate/internal/traffic"
)

const (
	// smallBody is the size up to which a body is read at once. The server notices that a client has hung
	// up only after that, so it is done even where there is no need to look inside.
	smallBody = 1 << 20
	// firstBuffer is the most that is set aside on the word of Content-Length alone.
	firstBuffer = 64 << 10
	// uploadTimeout keeps a stalled client from sitting on the memory of its body.
	uploadTimeout = 5 * time.Minute
)

// body is a request's body: either data, or a stream that is passed on as it comes.
type body struct {
	data   []byte
	stream *streamedBody
	size   int64
	// reserved is this body's part of the proxy's budget.
	reserved int64

	object openai.Object
	form   *openai.Form
	model  string
	// malformed says why a body that should be JSON is not.
	malformed error
}

// budget is the memory that bodies take up together.
type budget struct{ used atomic.Int64 }

func (b *budget) reserve(n, limit int64) bool {
	if b.used.Add(n) > limit {
		b.used.Add(-n)
		return false
	}
	return true
}

func (c *call) readBody() error {
	b, r := &c.body, c.r
	inspect := c.byModel() || c.endpoint.method == http.MethodPost
	if !inspect && (r.ContentLength < 0 || r.ContentLength > min(smallBody, int64(c.config.Limits.InferenceBodyBytes))) {
		// Without this, the server would cut the upload short once the answer begins.
		_ = http.NewResponseController(c.w).EnableFullDuplex()
		b.stream = &streamedBody{from: r.Body}
		return nil
	}
	if err := c.buffer(); err != nil || !inspect {
		return err
	}
	if len(b.data) == 0 && r.Method != http.MethodPost {
		b.model = r.URL.Query().Get("model")
		return nil
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		b.malformed = refusal(http.StatusUnsupportedMediaType, "unsupported_encoding", "The body has a Content-Encoding. Send it uncompressed.")
		return nil
	}
	// Engines read JSON whatever the Content-Type, so a form is one only where they take forms.
	if c.endpoint.form || c.endpoint.method == "" {
		if kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); strings.HasPrefix(kind, "multipart/") {
			b.form = new(openai.ParseForm(b.data, params["boundary"]))
			b.model = b.form.Model()
			return nil
		}
	}
	var err error
	if b.object, err = openai.Parse(b.data); err != nil {
		b.malformed = refusal(http.StatusBadRequest, "invalid_json", "The body %v.", err)
	}
	b.model = b.object.String("model")
	return nil
}

// buffer reads the body, taking memory only as bytes arrive.
func (c *call) buffer() (err error) {
	b, limits, length := &c.body, &c.config.Limits, c.r.ContentLength
	tooLarge := func() error {
		return refusal(http.StatusRequestEntityTooLarge, "body_too_large",
			"The body is larger than %s. Send less, or raise limits.inference-body-bytes.", limits.InferenceBodyBytes)
	}
	most, room := int64(limits.InferenceBodyBytes), int64(limits.InferenceBufferBytes)
	if length > most {
		return tooLarge()
	}
	if length < 0 {
		length = most + 1
	}
	if c.caller.problem != "" {
		room = max(room/2, min(room, most)) // strangers cannot crowd out callers with a credential
	}
	// A small body from a known caller is not worth a timer.
	if length > firstBuffer || length > 0 && c.caller.problem != "" {
		control := http.NewResponseController(c.w)
		_ = control.SetReadDeadline(c.received.Add(uploadTimeout))
		defer func() {
			if err == nil {
				_ = control.SetReadDeadline(time.Time{})
			}
		}()
	}
	for b.size < length {
		if b.size == b.reserved {
			grown := min(length, max(firstBuffer, 8*b.reserved))
			if !c.bodies.reserve(grown-b.reserved, room) {
				return notNow("server_busy", "The bodies of other requests fill limits.inference-buffer-bytes (%s). Try again shortly.", limits.InferenceBufferBytes)
			}
			b.data, b.reserved = append(make([]byte, 0, grown), b.data...), grown
		}
		n, err := c.r.Body.Read(b.data[b.size:b.reserved])
		b.size += int64(n)
		b.data = b.data[:b.size]
		if err == io.EOF {
			break
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return refusal(http.StatusRequestTimeout, "upload_timeout", "The body did not arrive within %s.", uploadTimeout)
		}
		if err != nil {
			return refusal(http.StatusBadRequest, "invalid_body", "The body could not be read to its end.")
		}
	}
	if b.size > most {
		return tooLarge()
	}
	return nil
}

// dropBody frees the body, which an open stream has no more use for.
func (c *call) dropBody() {
	b := &c.body
	c.bodies.used.Add(-b.reserved)
	b.reserved, b.data, b.object, b.form = 0, nil, openai.Object{}, nil
}

func (b *body) noModel() error {
	if b.malformed != nil {
		return b.malformed
	}
	return refusal(http.StatusBadRequest, "model_required",
		"The request names no model. Set model to a deployment's name, as a string; GET /v1/models lists them.")
}

// streamedBody lends the client's body to a transport, which neither closes it nor reads it after the call.
type streamedBody struct {
	from io.Reader

	mu      sync.Mutex
	excerpt *traffic.Excerpt
	begun   bool
	ended   bool
}

func (s *streamedBody) Read(p []byte) (int, error) {
	s.mu.Lock()
	ended := s.ended
	s.begun = true
	s.mu.Unlock()
	if ended {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := s.from.Read(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.excerpt != nil && !s.ended {
		s.excerpt.Add(p[:n])
	}
	return n, err
}

func (s *streamedBody) Close() error { return nil }

// intact reports whether the body can still be sent to another replica.
func (s *streamedBody) intact() bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.begun
}

func (s *streamedBody) end() {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ended = true
	}
}
