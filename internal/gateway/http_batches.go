package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/refusal"
)

func isBatchPath(path string) bool {
	resource, _, _ := strings.Cut(strings.TrimPrefix(path, "/v1/"), "/")
	return resource == "files" || resource == "batches"
}

// namesCustomEngine reports whether the request's model is a custom engine, which may have routes of these names itself.
// It reads the body only if that could be so, since a batch's file may be too large to hold.
func (h *handler) namesCustomEngine() bool {
	c, req := h.g.config.Catalog, &h.req
	custom := func(d *catalog.Deployment) bool { return !d.Snapshot().HasKnownEngine() }
	if h.r.ContentLength > int64(h.g.config.Limits.InferenceBodyBytes) ||
		!slices.ContainsFunc(c.Visible(req.Credential), custom) && !slices.ContainsFunc(c.Virtuals.Visible(req.Credential), func(v *catalog.VirtualModel) bool {
			return slices.ContainsFunc(c.Deployments(catalog.Model{Virtual: v}), custom)
		}) {
		return false
	}
	if h.readBody(); req.unreadable != nil {
		return true // for the refusal
	}
	model, err := c.Resolve(req.Credential, req.Body.Model)
	return err == nil && slices.ContainsFunc(c.Deployments(model), custom)
}

func (h *handler) serveBatches(ctx context.Context) error {
	if h.req.Credential.Problem != "" {
		h.sync(ctx)
	}
	r := h.r.WithContext(ctx)
	if body := h.req.Body; body != nil {
		defer body.Release()
		r.Body = io.NopCloser(bytes.NewReader(body.Data))
	}
	err := h.g.Batches(h.sink.w, r, h.req.Credential)
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		return h.refuse(err)
	}
	return err
}
