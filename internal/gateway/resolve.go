package gateway

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"infergate/internal/access"
	"infergate/internal/gateway/balance"
	"infergate/internal/gateway/catalog"
	"infergate/internal/gateway/dialect"
	"infergate/internal/gateway/refusal"
	"infergate/internal/spec"
)

// resolve returns the model that a request is for, if its credential may call that. For a request that is addressed
// to a deployment, it does not look at the body.
func resolve(c *catalog.Catalog, req *Request) (catalog.Model, error) {
	switch {
	case !req.byModel():
		return resolveAddress(c, req)
	case req.unreadable != nil:
		return catalog.Model{}, req.unreadable
	case req.Body.Model == "":
		return catalog.Model{}, noModel(c, req)
	}
	model, err := c.Resolve(req.Credential, req.Body.Model)
	if model.Virtual == nil || req.Revision == "" {
		return model, err
	}
	if d := c.Callable(req.Credential, model.Virtual.Replaces); d != nil {
		return catalog.Model{Target: catalog.Target{Deployment: d}}, nil
	}
	return catalog.Model{}, refusal.New(http.StatusBadRequest, "invalid_revision",
		"%q is a virtual model, which has no revisions. Leave out %s, or give a deployment as the model.", model.Name(), headerRevision)
}

func resolveAddress(c *catalog.Catalog, req *Request) (catalog.Model, error) {
	d := c.Callable(req.Credential, req.Deployment)
	if d == nil {
		return catalog.Model{}, catalog.Denied(req.Credential, "deployment_not_found", "There is no deployment at this address that this credential may call.")
	}
	if req.Port != "" && !d.Snapshot().Public && req.Credential.Claim(&d.Snapshot().Resource) == access.SharedClaim {
		return catalog.Model{}, refusal.New(http.StatusNotFound, "port_not_exposed", "A deployment's further ports are not shared. Use its endpointUrl.")
	}
	if req.Port != "" && !slices.ContainsFunc(d.Snapshot().Ports, func(port int) bool { return strconv.Itoa(port) == req.Port }) {
		return catalog.Model{}, refusal.New(http.StatusNotFound, "port_not_exposed",
			"The deployment does not expose port %s. Add it to its ports with updateDeployment.", refusal.Clip(req.Port))
	}
	return catalog.Model{Target: catalog.Target{Deployment: d}}, nil
}

// noModel says why a request that names no model cannot be served.
func noModel(c *catalog.Catalog, req *Request) error {
	credential, route := req.Credential, req.Route
	switch {
	case credential.Problem != "" && credential.Login == nil && len(c.Visible(credential)) == 0:
		return catalog.Denied(credential, "", "")
	case route.WrongMethod() != nil:
		return route.WrongMethod()
	case !route.Allowed:
		return refusal.New(http.StatusNotFound, "route_not_allowed",
			"The route %s %s is not served. To reach it on a custom deployment, name that as the model, or use its endpointUrl.",
			route.Method, refusal.Clip(route.Path))
	case req.Body.Malformed != nil:
		return req.Body.Malformed
	}
	return refusal.New(http.StatusBadRequest, "model_required",
		"The request names no model. Set model to a deployment's name, as a string; GET /v1/models lists them.")
}

// isIncidental reports whether a request is no work for the model, as a health check is not.
func isIncidental(req *Request) bool {
	return req.Route.Allowed && !req.Route.Inference() && !isWebSocket(req.Header) || req.Port != ""
}

// wantedReplicas works out which of a deployment's replicas will do for a request.
func wantedReplicas(req *Request, s *catalog.Snapshot, adapter string) balance.Want {
	want := balance.Want{Adapter: adapter, Incidental: isIncidental(req) || req.Trial != nil, Spare: req.Trial != nil}
	if req.Route.Generates && (s.Options.Routing == spec.PrefixAware || s.Split != nil) {
		parts, opening := dialect.Prompt(req.Body.Object)
		want.Prompt = balance.NewPrompt(adapter, parts[:], opening)
	}
	return want
}

// wantedRevision returns the number of the revision that a request asks for, or 0.
func wantedRevision(req *Request, s *catalog.Snapshot) (int, error) {
	if req.Trial != nil {
		return req.Trial.Revision, nil
	}
	if req.Revision == "" {
		return 0, nil
	}
	if !req.Credential.In(s.Project) || !req.Credential.Is(spec.Member) {
		return 0, refusal.New(http.StatusForbidden, "revision_forbidden",
			"%s needs the API key of a MEMBER of the deployment's project, or of an ADMIN.", headerRevision)
	}
	number, _ := strconv.Atoi(req.Revision)
	if number < 1 {
		return 0, refusal.New(http.StatusBadRequest, "invalid_revision",
			"%s is %q, but must be a revision's number, such as 2.", headerRevision, refusal.Clip(req.Revision))
	}
	return number, nil
}

// unavailable says why no replica of a deployment can take a request, which may have asked for a revision.
func unavailable(req *Request, s *catalog.Snapshot, revision int, someUnreached bool) error {
	// A status tells of the installation, and after its first line of a replica's logs.
	status := ""
	if line, _, _ := strings.Cut(s.Message, "\n"); line != "" && req.Credential.In(s.Project) {
		status = " Its status says: " + line
	}
	lasting := func(code, format string, args ...any) error {
		return refusal.New(http.StatusServiceUnavailable, code, format, args...)
	}
	switch {
	case s.Status == spec.Destroyed:
		return refusal.New(http.StatusNotFound, "model_not_found", "The deployment %q has been deleted.", s.Name)
	case s.Status == spec.Stopping || s.Status == spec.Stopped:
		return lasting("deployment_stopped", "The deployment %q is stopped. Start it with activateDeployment.", s.Name)
	case s.Status == spec.Pending:
		return lasting("deployment_pending", "The deployment %q has nothing to run yet. Activate a revision of it.%s", s.Name, status)
	case s.Status == spec.Failed:
		return lasting("deployment_failed", "The deployment %q has failed. Fix it with a new revision, or retry with syncReplicas.%s", s.Name, status)
	case s.Status == spec.Idle && !s.Holds:
		return lasting("deployment_idle", "The deployment %q has no replicas. Scale it up, or set idleSeconds so that requests wake it.", s.Name)
	case someUnreached:
		return refusal.Temporary("replicas_unreachable", "No replica of %q accepts connections. Try again shortly.", s.Name)
	case revision != 0:
		return refusal.Temporary("revision_unavailable",
			"Revision %d of %q has no replica that can take the request. Wait for one, or leave out %s.", revision, s.Name, headerRevision)
	case s.Status == spec.Deploying || s.Status == spec.Rescaling:
		return refusal.Temporary("deployment_starting", "The deployment %q is still starting. Try again shortly.%s", s.Name, status)
	}
	return refusal.Temporary("no_healthy_replica", "The deployment %q has no replica that is healthy and has its traffic switched on.%s", s.Name, status)
}

// whyWaiting names the project's other deployments only to its own callers.
func whyWaiting(credential *access.Credential, s *catalog.Snapshot) string {
	switch {
	case s.Waits == "":
		return ""
	case credential.In(s.Project) || credential.IssuedBy(s.Project):
		return " " + s.Waits
	}
	return " It waits for devices that others hold."
}
