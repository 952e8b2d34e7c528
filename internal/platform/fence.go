package platform

import (
	"context"
	"net/http"
)

type fenceKey struct{}

// WithFence returns a context whose requests through a Fenced transport are sent only while check passes.
// A leader that was frozen in the middle of an Apply wakes before its context has ended.
func WithFence(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, fenceKey{}, check)
}

// Fenced returns a transport that heeds WithFence.
func Fenced(next http.RoundTripper) http.RoundTripper { return fenced{next} }

type fenced struct{ next http.RoundTripper }

func (f fenced) RoundTrip(r *http.Request) (*http.Response, error) {
	if check, ok := r.Context().Value(fenceKey{}).(func() error); ok {
		if err := check(); err != nil {
			if r.Body != nil {
				r.Body.Close()
			}
			return nil, err
		}
	}
	return f.next.RoundTrip(r)
}
