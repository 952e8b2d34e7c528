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

// listModels returns those that a request's credential may call at its address. With a name, it looks only at the
// deployment that the name means.
func listModels(c *catalog.Catalog, req *Request, name string) []listedModel {
	var deployments []*catalog.Deployment
	switch {
	case !req.byModel():
		if d := c.Callable(req.Credential, req.Deployment); d != nil {
			deployments = append(deployments, d)
		}
	case name == "":
		deployments = c.Visible(req.Credential)
	case !req.Credential.Lapsed:
		if model, err := c.Resolve(req.Credential, name); err == nil {
			deployments = append(deployments, model.Targets[0].Deployment)
		}
	}
	list := []listedModel{}
	for _, d := range deployments {
		s := d.Snapshot()
		base := listedModel{ID: s.Name, Object: "model", Created: s.CreatedAt.Unix(), OwnedBy: "infergate"}
		if meant, err := c.Resolve(req.Credential, s.Name); req.byModel() && (err != nil || meant.Targets[0].Deployment != d) {
			base.ID = s.ID.String()
		}
		list = append(list, base)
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
