package proxy

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"infergate/internal/proxy/route"
)

const modelsPath = "/v1/models"

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
	// Parent is the model that an adapter adapts.
	Parent string `json:"parent,omitempty"`
}

// listsModels reports whether the proxy answers the request itself. It does so for a known engine too,
// which would give its own name for the model, and would have to be woken to say it.
func (c *call) listsModels() bool {
	if c.r.Method != http.MethodGet || c.port != "" || c.path != modelsPath && !strings.HasPrefix(c.path, modelsPath+"/") {
		return false
	}
	c.config.Directory.CatchUp(c.r.Context())
	c.identify()
	if c.byModel() {
		return true
	}
	pool := c.addressed()
	if pool == nil || c.caller.claim(pool) == noClaim {
		return false
	}
	latest := pool.View().Latest
	return latest == nil || latest.Known
}

// visible returns the deployments that the caller may call at this address.
func (c *call) visible() []*route.Pool {
	pools := []*route.Pool{c.addressed()}
	if c.byModel() && !c.caller.lapsed {
		pools = c.config.Table.All()
	}
	return slices.DeleteFunc(pools, func(p *route.Pool) bool { return p == nil || c.caller.claim(p) == noClaim })
}

func (c *call) models() error {
	list := []model{}
	for _, pool := range c.visible() {
		d := pool.View().Deployment
		base := model{ID: d.Name, Object: "model", Created: d.CreatedAt.Unix(), OwnedBy: "infergate"}
		if meant, _, _ := c.findModel(d.Name); meant != pool && c.byModel() {
			base.ID = d.ID.String()
		}
		list = append(list, base)
		for _, name := range adaptersOf(d) {
			adapter := base
			adapter.ID, adapter.Parent = base.ID+":"+name, base.ID
			list = append(list, adapter)
		}
	}
	slices.SortFunc(list, func(a, b model) int { return cmp.Compare(a.ID, b.ID) })

	var answer any = map[string]any{"object": "list", "data": list}
	if name := strings.TrimPrefix(c.r.URL.Path[len(c.prefix)+len(modelsPath):], "/"); name != "" {
		i := slices.IndexFunc(list, func(m model) bool { return m.ID == name })
		if i < 0 {
			return c.denied("model_not_found", "The model %q does not exist, or this credential may not call it.", clip(name))
		}
		answer = list[i]
	} else if len(list) == 0 && c.caller.problem != "" {
		return c.denied("", "")
	}
	c.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(c.w).Encode(answer)
}
