package store

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"infergate/ent"
	"infergate/internal/fault"
)

// Hash returns what is stored of an access token or an API key. They are long, so a fast hash will do.
func Hash(credential string) string {
	sum := sha256.Sum256([]byte(credential))
	return hex.EncodeToString(sum[:])
}

// AccessTokens each let their bearer call one deployment.
var AccessTokens = &Table[ent.AccessToken]{
	name: "access_tokens", noun: "access token",
	load:     loader(func(c *ent.Client) *ent.AccessTokenQuery { return c.AccessToken.Query() }),
	identify: func(t *ent.AccessToken) identity { return identity{t.ID, t.DeploymentID, t.ProjectID} },
	visible:  byProject("access_tokens.project_id"),
	fields: fields{
		"deploymentId": bare(column("access_tokens.deployment_id"), ids(Deployments)),
		"token":        operators(column("access_tokens.prefix"), tokens),
		"expiresAt":    operators(column("access_tokens.expires_at"), times),
		"createdAt":    operators(column("access_tokens.created_at"), times),
	},
	orders: map[string]sortKey[ent.AccessToken]{
		"CREATED_AT": by("created_at", func(t *ent.AccessToken) time.Time { return t.CreatedAt }),
		"EXPIRES_AT": by("expires_at", func(t *ent.AccessToken) time.Time { return t.ExpiresAt }),
	},
}

// tokens compares prefixes, and for equality whole tokens too.
func tokens(c *compiler, at fault.Path, operator string, operand any) func(fragment) fragment {
	prefix := texts(c, at, operator, operand)
	if operator != "equals" {
		return prefix
	}
	return func(value fragment) fragment {
		return join("OR", prefix(value), clause("access_tokens.hash = ?", Hash(as[string](c, at, operand))))
	}
}

// Captures are requests that were kept.
var Captures = &Table[ent.Capture]{
	name: "captures", noun: "capture",
	load:     loader(func(c *ent.Client) *ent.CaptureQuery { return c.Capture.Query() }),
	identify: func(c *ent.Capture) identity { return identity{c.ID, c.DeploymentID, c.ProjectID} },
	visible:  toMembers(byProject("captures.project_id")),
	expires:  "captures.expires_at",
	fields: fields{
		"receivedAt": operators(column("captures.created_at"), times),
		"path":       operators(column("captures.path"), texts),
		"statusCode": operators(column("captures.status_code"), numbers),
	},
	orders: byAge(func(c *ent.Capture) time.Time { return c.CreatedAt }),
}
