package gateway

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/refusal"
)

const modelsPath = "/v1/models"

type listedModel struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
	// Parent is the model that an adapter adapts.
	Parent string `json:"parent,omitempty"`
}

func asksForModels(req *Request) bool {
	path := req.Route.Path
	return req.Route.Method == http.MethodGet && req.Port == "" && (path == modelsPath || strings.HasPrefix(path, modelsPath+"/"))
}

// answersModels reports whether the gateway lists the models itself. It does so for a known engine too,
// which would give its own name for the model, and would have to be woken to say it.
func answersModels(c *catalog.Catalog, req *Request) bool {
	if req.byModel() {
		return true
	}
	d := c.Callable(req.Credential, req.Deployment)
	if d == nil {
		return false
	}
	latest := d.Snapshot().Latest
	return latest == nil || latest.Known
}

// callable returns the models that a request's credential may call at its address. With a name, it looks only at
// what the name means.
func callable(c *catalog.Catalog, req *Request, name string) (deployments []*catalog.Deployment, virtuals []*catalog.VirtualModel) {
	switch {
	case !req.byModel():
		if d := c.Callable(req.Credential, req.Deployment); d != nil {
			deployments = append(deployments, d)
		}
	case name == "":
		return c.Visible(req.Credential), c.Virtuals.Visible(req.Credential)
	case !req.Credential.Lapsed:
		if model, err := c.Resolve(req.Credential, name); model.Virtual != nil {
			virtuals = append(virtuals, model.Virtual)
		} else if err == nil {
			deployments = append(deployments, model.Target.Deployment)
		}
	}
	return deployments, virtuals
}

// listModels gives a model's ID in the place of a name that would lead the credential elsewhere.
func listModels(c *catalog.Catalog, req *Request, name string) []listedModel {
	deployments, virtuals := callable(c, req, name)
	list := []listedModel{}
	for _, v := range virtuals {
		listed := listedModel{ID: v.Name, Object: "model", Created: v.CreatedAt.Unix(), OwnedBy: "infergate"}
		if meant, _ := c.Resolve(req.Credential, v.Name); meant.Virtual == nil || meant.Virtual.ID != v.ID {
			listed.ID = v.ID.String()
		}
		list = append(list, listed)
	}
	for _, d := range deployments {
		s := d.Snapshot()
		base := listedModel{ID: s.Name, Object: "model", Created: s.CreatedAt.Unix(), OwnedBy: "infergate"}
		switch meant, _ := c.Resolve(req.Credential, s.Name); {
		case !req.byModel() || meant.Target.Deployment == d:
			list = append(list, base)
		case meant.Virtual == nil || meant.Virtual.Project != s.Project: // or else that stands in its place
			base.ID = s.ID.String()
			list = append(list, base)
		}
		for _, name := range s.Adapters() {
			adapter := base
			adapter.ID, adapter.Parent = base.ID+":"+name, base.ID
			list = append(list, adapter)
		}
	}
	slices.SortFunc(list, func(a, b listedModel) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

func (h *handler) serveModels() error {
	req := &h.req
	name, _ := url.PathUnescape(strings.TrimPrefix(req.Route.Path[len(modelsPath):], "/"))
	list := listModels(h.g.config.Catalog, req, name)
	var answer any = map[string]any{"object": "list", "data": list}
	if name != "" {
		i := slices.IndexFunc(list, func(m listedModel) bool { return m.ID == name })
		if i < 0 {
			return h.refuse(catalog.Denied(req.Credential, "model_not_found",
				"The model %q does not exist, or this credential may not call it.", refusal.Clip(name)))
		}
		answer = list[i]
	} else if len(list) == 0 && req.Credential.Problem != "" {
		return h.refuse(catalog.Denied(req.Credential, "", ""))
	}
	h.sink.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(h.sink.w).Encode(answer)
}
