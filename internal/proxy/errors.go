package proxy

import (
	"fmt"
	"net/http"
	"strings"

	"infergate/internal/proxy/openai"
	"infergate/internal/proxy/route"
	"infergate/internal/spec"
)

// retrySoon is the Retry-After, in seconds, of a refusal whose end cannot be foreseen.
const retrySoon = 5

func refusal(status int, code, format string, args ...any) *openai.Error {
	return &openai.Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// notNow is a refusal that may not be repeated if the caller tries again.
func notNow(code, format string, args ...any) *openai.Error {
	e := refusal(http.StatusServiceUnavailable, code, format, args...)
	e.RetryAfter = retrySoon
	return e
}

// clip shortens a caller's text for a message.
func clip(text string) string {
	const most = 300
	if len(text) > most {
		return text[:most] + "…"
	}
	return text
}

// unavailable says why no replica of d can take the request.
func (c *call) unavailable(d *route.Deployment) error {
	// A status tells of the installation, and after its first line of a replica's logs.
	status := ""
	if line, _, _ := strings.Cut(d.Message, "\n"); line != "" && c.caller.owns(d) {
		status = " Its status says: " + line
	}
	const unavailable = http.StatusServiceUnavailable
	switch {
	case d.Status == spec.Destroyed:
		return refusal(http.StatusNotFound, "model_not_found", "The deployment %q has been deleted.", d.Name)
	case d.Status == spec.Stopping || d.Status == spec.Stopped:
		return refusal(unavailable, "deployment_stopped", "The deployment %q is stopped. Start it with activateDeployment.", d.Name)
	case d.Status == spec.Pending:
		return refusal(unavailable, "deployment_pending", "The deployment %q has nothing to run yet. Activate a revision of it.%s", d.Name, status)
	case d.Status == spec.Failed:
		return refusal(unavailable, "deployment_failed", "The deployment %q has failed. Mend it with a new revision, or retry with syncReplicas.%s", d.Name, status)
	case d.Status == spec.Idle && !d.Holds:
		return refusal(unavailable, "deployment_idle", "The deployment %q has no replicas. Scale it up, or set idleSeconds so that requests wake it.", d.Name)
	case len(c.want.Not) > 0:
		return notNow("replicas_unreachable", "No replica of %q accepts connections. Try again shortly.", d.Name)
	case c.want.Revision != 0:
		return notNow("revision_unavailable", "Revision %d of %q has no replica that can take the request. Wait for one, or leave out %s.", c.want.Revision, d.Name, headerRevision)
	case d.Status == spec.Deploying || d.Status == spec.Rescaling:
		return notNow("deployment_starting", "The deployment %q is still starting. Try again shortly.%s", d.Name, status)
	}
	return notNow("no_healthy_replica", "The deployment %q has no replica that is healthy and has its traffic switched on.%s", d.Name, status)
}
