package proxy

import (
	"crypto/sha256"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"infergate/internal/fault"
	"infergate/internal/proxy/route"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

// caller is who a request's credential shows it to be from. It has one of a key, a token and a login at most.
type caller struct {
	key    Key
	grants []route.Grant
	// login is not checked until there is a deployment to check it against.
	login *spec.BasicAuth
	// problem says what is wrong with the credential. A public deployment does not mind, since OpenAI's
	// clients insist on sending one.
	problem string
	// lapsed is true if the credential was meant for this server, but does not hold. A name in its request
	// means a deployment of its own, and must not pass to a stranger's public one.
	lapsed bool
	// unchecked is true if the credential may be good, as when its identity provider is out of reach.
	unchecked bool
}

func (c *call) identify() {
	c.caller = caller{}
	bearer := bearerOf(c.r.Header)
	if bearer == "" {
		c.caller.problem = "The request has no credential. Send an access token or an API key as Authorization: Bearer."
		if username, password, ok := c.r.BasicAuth(); ok {
			c.caller.login = &spec.BasicAuth{Username: username, Password: password}
			c.caller.problem = "The username and password are not those of a deployment with this name or address."
		}
		return
	}
	problem := "The access token or API key is not valid. It may be mistyped, expired or deleted."
	grants := c.config.Table.ByToken(sha256.Sum256([]byte(bearer)))
	for _, grant := range grants {
		if expiry := grant.Token.ExpiresAt; c.received.Before(expiry) {
			c.caller.grants = append(c.caller.grants, grant)
		} else {
			problem = "The access token expired at " + expiry.UTC().Format(time.RFC3339) + ". Create another with createAccessToken."
		}
	}
	if c.caller.grants != nil {
		return
	}
	var err error
	if c.caller.key, err = c.config.Directory.Key(c.r.Context(), bearer); err != nil {
		code := fault.CodeOf(err)
		c.caller.problem, c.caller.unchecked = problem, code != fault.Unauthorized && code != fault.Forbidden
		c.caller.lapsed = c.caller.unchecked || len(grants) > 0 || looksIssued(bearer)
	}
}

// looksIssued reports whether a bearer has the form of an access token, an API key or an identity provider's token.
func looksIssued(bearer string) bool {
	return strings.HasPrefix(bearer, "igt_") || strings.HasPrefix(bearer, "igk_") || strings.HasPrefix(bearer, "eyJ")
}

// bearerOf also reads the headers in which Anthropic's and Azure's clients send their keys.
func bearerOf(h http.Header) string {
	if scheme, bearer, ok := strings.Cut(h.Get("Authorization"), " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(bearer)
	}
	if key := h.Get("X-Api-Key"); key != "" {
		return key
	}
	return h.Get("Api-Key")
}

// owns reports whether the caller has an API key to d's project.
func (c *caller) owns(d *route.Deployment) bool {
	return c.key.Role == spec.Admin || slices.Contains(c.key.Projects, d.Project)
}

// The claims that a caller can have to a deployment. Of several with one name, it means the strongest.
const (
	noClaim = iota
	publicClaim
	credentialClaim
	defaultProjectClaim
	// idClaim is any claim to a deployment that is named by its ID.
	idClaim
)

func (c *caller) claim(pool *route.Pool) int {
	switch d := pool.View().Deployment; {
	case c.key.Role == spec.Admin && d.InDefaultProject:
		return defaultProjectClaim
	case c.token(pool) != nil, c.owns(d), c.login != nil && d.Login != nil && d.Login.Admits(*c.login):
		return credentialClaim
	case d.Public:
		return publicClaim
	}
	return noClaim
}

// denied is the same whether the thing is missing or somebody else's.
func (c *call) denied(code, format string, args ...any) error {
	if c.caller.unchecked {
		return notNow("credential_unchecked", "The credential cannot be checked now, as its identity provider does not answer. Try again shortly.")
	}
	if c.caller.problem != "" {
		return refusal(http.StatusUnauthorized, "invalid_api_key", "%s", c.caller.problem)
	}
	return refusal(http.StatusNotFound, code, format, args...)
}

// challenge makes a browser ask for the login of a deployment that has one.
func (c *call) challenge() string {
	if pool := c.addressed(); pool != nil && pool.View().Login != nil {
		return `Basic realm="` + pool.View().ID.String() + `", charset="UTF-8"`
	}
	return "Bearer"
}

// token returns the caller's access token to a deployment, or nil.
func (c *caller) token(pool *route.Pool) *route.Token {
	for _, grant := range c.grants {
		if grant.Pool == pool {
			return grant.Token
		}
	}
	return nil
}

func limitOf(token *route.Token) traffic.Spent {
	return traffic.Spent{Requests: token.RequestsPerMinute, Tokens: token.TokensPerMinute}
}

// limit holds an access token to its rates, and tells the caller where it stands in OpenAI's headers.
func (c *call) limit() error {
	token := c.caller.token(c.pool)
	if token == nil || limitOf(token) == (traffic.Spent{}) {
		return nil
	}
	limit := limitOf(token)
	wait, spent := c.Limiter.Admit(token.ID, limit, c.received)
	c.showLimit("Requests", limit.Requests, spent.Requests+1)
	c.showLimit("Tokens", limit.Tokens, spent.Tokens)
	if wait == 0 {
		return nil
	}
	most, unit := limit.Tokens, "tokens"
	if limit.Requests > 0 && spent.Requests >= limit.Requests {
		most, unit = limit.Requests, "requests"
	}
	e := refusal(http.StatusTooManyRequests, "rate_limit_exceeded",
		"This access token has used its %d %s per minute. Try again in %d s.", most, unit, wait)
	e.RetryAfter = wait
	return e
}

func (c *call) showLimit(unit string, limit, spent int64) {
	if limit > 0 {
		c.w.Header().Set("X-Ratelimit-Limit-"+unit, strconv.FormatInt(limit, 10))
		c.w.Header().Set("X-Ratelimit-Remaining-"+unit, strconv.FormatInt(max(0, limit-spent), 10))
	}
}

// bytesPerToken is a common figure for English text.
const bytesPerToken = 4

// charge counts a finished request against a limit on tokens. If the engine gave no counts they are
// estimated, or else hanging up before the last event would be a way around the limit.
func (c *call) charge(token *route.Token) {
	if token.TokensPerMinute == 0 || c.sent.IsZero() {
		return
	}
	tokens := c.sample.PromptTokens + c.sample.CompletionTokens
	if c.sample.CompletionTokens == 0 && c.endpoint.generates && (c.status < http.StatusBadRequest || c.status == statusHungUp) {
		tokens = max(tokens, c.body.size/bytesPerToken) + c.guessedTokens
	}
	c.Limiter.Charge(token.ID, tokens, c.sample.Ended)
}
