package proxy

import (
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"infergate/internal/proxy/route"
	"infergate/internal/spec"
)

// maxModelBytes is more than a deployment's name and an adapter's can have together.
const maxModelBytes = 2 << 10

// addressed returns the deployment that the domain or the path names, or nil.
func (c *call) addressed() *route.Pool {
	if c.domain != nil {
		return c.domain
	}
	return c.config.Table.ByID(c.target)
}

// resolve finds the deployment that the request is for, among those that the caller may call.
func (c *call) resolve() (err error) {
	if c.byModel() {
		c.pool, c.want.Adapter, err = c.findModel(c.body.model)
		c.renames = true
		return err
	}
	pool := c.addressed()
	if pool == nil || c.caller.claim(pool) == noClaim {
		return c.denied("deployment_not_found", "There is no deployment at this address that this credential may call.")
	}
	if c.port != "" && !slices.ContainsFunc(pool.View().Ports, func(port int) bool { return strconv.Itoa(port) == c.port }) {
		return refusal(http.StatusNotFound, "port_not_exposed",
			"The deployment does not expose port %s. Add it to its ports with updateDeployment.", clip(c.port))
	}
	// What a custom engine means by /classify or /generate is its own affair.
	if c.pool = pool; !strings.HasPrefix(c.path, "/v1/") && !anyKnown(pool.View().Deployment) {
		c.endpoint = endpoint{}
	}
	return nil
}

func anyKnown(d *route.Deployment) bool {
	for revision := range d.Revisions() {
		if revision.Known {
			return true
		}
	}
	return false
}

// meaning is one way to read a model.
type meaning struct {
	pool    *route.Pool
	adapter string
}

// findModel reads <deployment> or <deployment>:<adapter>. A name may have colons of its own, so there can be
// several readings. The strongest claim wins, and only then the longest name: or else another project could
// catch the requests for an adapter with a public deployment named after it.
func (c *call) findModel(model string) (*route.Pool, string, error) {
	if model == "" {
		if c.caller.problem != "" && c.caller.login == nil && len(c.visible()) == 0 {
			return nil, "", c.denied("", "")
		}
		return nil, "", c.body.noModel()
	}
	var (
		best      []meaning
		lacking   meaning // a deployment that fits, but has no such adapter
		strongest = noClaim
	)
	for end := len(model); end > 0 && len(model) <= maxModelBytes; end = strings.LastIndexByte(model[:end], ':') {
		adapter := strings.TrimPrefix(model[end:], ":")
		for pool, claim := range c.named(model[:end]) {
			switch m := (meaning{pool, adapter}); {
			case end < len(model) && !slices.Contains(adaptersOf(pool.View().Deployment), adapter):
				lacking = m
			case claim > strongest:
				best, strongest = append(best[:0], m), claim
			case claim == strongest && adapter == best[0].adapter:
				best = append(best, m)
			}
		}
	}
	switch {
	case len(best) == 1:
		return best[0].pool, best[0].adapter, nil
	case len(best) > 1:
		return nil, "", ambiguous(model, best)
	case lacking.pool != nil:
		return nil, "", noAdapter(lacking.pool.View().Deployment, lacking.adapter)
	}
	return nil, "", c.denied("model_not_found",
		"The model %q does not exist, or this credential may not call it. GET /v1/models lists those that it may.", clip(model))
}

// named yields the deployments with a name or ID that the caller may mean by it, and its claim to each.
func (c *call) named(name string) iter.Seq2[*route.Pool, int] {
	return func(yield func(*route.Pool, int) bool) {
		if id, ok := spec.ParseID(name); ok {
			if pool := c.config.Table.ByID(id); pool != nil && c.caller.claim(pool) != noClaim {
				yield(pool, idClaim)
			}
			return
		}
		for _, pool := range c.config.Table.ByName(name) {
			if claim := c.caller.claim(pool); claim != noClaim && !c.caller.lapsed && !yield(pool, claim) {
				return
			}
		}
	}
}

func ambiguous(model string, meanings []meaning) error {
	var ids []string
	for _, m := range meanings {
		ids = append(ids, m.pool.View().ID.String())
	}
	slices.Sort(ids)
	return refusal(http.StatusBadRequest, "model_ambiguous",
		"The model %q fits deployments of several projects. Give one of their IDs instead of the name: %s.", model, strings.Join(ids, ", "))
}

// adaptersOf lists the adapters of the revisions that run, or that are about to.
func adaptersOf(d *route.Deployment) (names []string) {
	for revision := range d.Revisions() {
		for name := range revision.Adapters {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func noAdapter(d *route.Deployment, adapter string) error {
	return refusal(http.StatusNotFound, "model_not_found",
		"The deployment %q has no adapter %q. GET /v1/models lists those that it has.", d.Name, clip(adapter))
}

// aim works out which of the deployment's replicas will do.
func (c *call) aim() error {
	d := c.pool.View().Deployment
	if !c.byModel() {
		if err := c.readOwnModel(d); err != nil {
			return err
		}
	}
	if c.endpoint.generates && (d.Options.Routing == spec.PrefixAware || d.Split != nil) {
		parts, opening := c.body.object.Prompt()
		c.want.Prompt = route.NewPrompt(c.want.Adapter, parts[:], opening)
	}
	pin := c.r.Header.Get(headerRevision)
	if pin == "" {
		return nil
	}
	if !c.caller.owns(d) || c.caller.key.Role == spec.Viewer {
		return refusal(http.StatusForbidden, "revision_forbidden", "%s needs the API key of a MEMBER of the deployment's project, or of an ADMIN.", headerRevision)
	}
	if c.want.Revision, _ = strconv.Atoi(pin); c.want.Revision < 1 {
		return refusal(http.StatusBadRequest, "invalid_revision", "%s is %q, but must be a revision's number, such as 2.", headerRevision, clip(pin))
	}
	return nil
}

// readOwnModel reads the model of a request that is addressed to d. One that is not a name for d is left
// for the engine to judge.
func (c *call) readOwnModel(d *route.Deployment) error {
	if c.body.model == "" {
		return nil
	}
	names := []string{d.Name, d.ID.String()}
	for revision := range d.Revisions() {
		names = append(names, revision.ServedName)
	}
	if c.renames = slices.Contains(names, c.body.model); c.renames {
		return nil
	}
	for _, name := range names {
		adapter, ok := strings.CutPrefix(c.body.model, name+":")
		if ok && slices.Contains(adaptersOf(d), adapter) {
			c.renames, c.want.Adapter = true, adapter
			return nil
		}
		if ok && d.Latest != nil && d.Latest.Known {
			return noAdapter(d, adapter)
		}
	}
	return nil
}
