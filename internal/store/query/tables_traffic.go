package query

import (
	"time"

	"infergate/ent"
	"infergate/internal/fault"
	"infergate/internal/store"
)

// AccessTokens each let their bearer call one deployment.
var AccessTokens = &Table[ent.AccessToken]{
	name: "access_tokens", noun: "access token",
	load:    loader(func(c *ent.Client) *ent.AccessTokenQuery { return c.AccessToken.Query() }),
	ids:     func(t *ent.AccessToken) rowIDs { return rowIDs{t.ID, t.DeploymentID, t.ProjectID} },
	visible: byProject("access_tokens.project_id"),
	fields: fields{
		"deploymentId": direct(column("access_tokens.deployment_id"), compareIDs(Deployments)),
		"token":        operators(column("access_tokens.prefix"), compareTokens),
		"expiresAt":    operators(column("access_tokens.expires_at"), compareTimes),
		"createdAt":    operators(column("access_tokens.created_at"), compareTimes),
	},
	orders: map[string]sortKey[ent.AccessToken]{
		"CREATED_AT": sortBy("created_at", func(t *ent.AccessToken) time.Time { return t.CreatedAt }),
		"EXPIRES_AT": sortBy("expires_at", func(t *ent.AccessToken) time.Time { return t.ExpiresAt }),
	},
}

// compareTokens compares prefixes, and for equality whole tokens too.
func compareTokens(c *compiler, at fault.Path, operator string, operand any) func(fragment) fragment {
	prefix := compareText(c, at, operator, operand)
	if operator != "equals" {
		return prefix
	}
	return func(value fragment) fragment {
		return join("OR", prefix(value), clause("access_tokens.hash = ?", store.Hash(as[string](c, at, operand))))
	}
}

// Captures are requests that were kept.
var Captures = &Table[ent.Capture]{
	name: "captures", noun: "capture",
	load:    loader(func(c *ent.Client) *ent.CaptureQuery { return c.Capture.Query() }),
	ids:     func(c *ent.Capture) rowIDs { return rowIDs{c.ID, c.DeploymentID, c.ProjectID} },
	visible: toMembers(byProject("captures.project_id")), hasRequests: true,
	expires: "captures.expires_at",
	fields: fields{
		"receivedAt": operators(column("captures.created_at"), compareTimes),
		"path":       operators(column("captures.path"), compareText),
		"requestId":  operators(nullable("captures.request_id"), compareText),
		"statusCode": operators(column("captures.status_code"), compareNumbers),
	},
	orders: onlyByCreation(func(c *ent.Capture) time.Time { return c.CreatedAt }),
}
