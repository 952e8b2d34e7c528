package access

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"infergate/internal/config"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
)

const (
	rememberedTokens = 4096
	// recheckInterval bounds how long a token is trusted without a look at its signature.
	recheckInterval = time.Minute
	// askInterval is the least time between two requests to the provider, which any bad token can cause.
	askInterval = time.Second
)

var errProvider = fault.New(fault.Unavailable, "the identity provider cannot be reached, so its tokens cannot be checked; API keys still work")

// OIDC knows callers by the tokens of an identity provider. The provider is first contacted for the first
// token, so the server starts without it.
type OIDC struct {
	config    config.OIDC
	projectID func(name string) (uuid.UUID, bool)
	log       *slog.Logger
	client    *http.Client
	verified  *lru.Cache[string, identity]

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
	failedAt time.Time
}

// identity is what a token says of its bearer.
type identity struct {
	subject string
	claims  map[string]any
	until   time.Time
}

// NewOIDC returns the checker of a provider's tokens. projectID finds the projects that grants name.
func NewOIDC(c config.OIDC, projectID func(name string) (uuid.UUID, bool), log *slog.Logger) *OIDC {
	verified, _ := lru.New[string, identity](rememberedTokens) // it fails only for a size below 1
	client := &http.Client{Timeout: 10 * time.Second, Transport: paced{rate.NewLimiter(rate.Every(askInterval), 3)}}
	return &OIDC{config: c, projectID: projectID, log: log, client: client, verified: verified}
}

// Authenticate returns the caller whom a token stands for.
func (o *OIDC) Authenticate(ctx context.Context, token string) (Caller, error) {
	hash := store.Hash(token)
	who, known := o.verified.Get(hash)
	if !known || !time.Now().Before(who.until) {
		var err error
		if who, err = o.verify(ctx, token); err != nil {
			return Caller{}, err
		}
		o.verified.Add(hash, who)
	}
	return o.caller(who)
}

func (o *OIDC) verify(ctx context.Context, raw string) (identity, error) {
	verifier, err := o.discover()
	if err != nil {
		return identity{}, err
	}
	token, err := verifier.Verify(ctx, raw)
	if expired, ok := errors.AsType[*oidc.TokenExpiredError](err); ok {
		return identity{}, fault.New(fault.Unauthorized, "the token expired at %s; sign in again", expired.Expiry.UTC().Format(time.RFC3339))
	}
	// go-oidc does not wrap this cause.
	if err != nil && strings.Contains(err.Error(), "fetching keys") {
		o.log.Warn("cannot fetch the identity provider's keys", "error", err)
		return identity{}, errProvider
	}
	var who identity
	if err == nil {
		err = token.Claims(&who.claims)
	}
	if err != nil || token.Subject == "" {
		o.log.Debug("refused a token", "error", err)
		return identity{}, fault.New(fault.Unauthorized, "the token is not valid; it must be signed by %s for the audience %q, and have a subject",
			o.config.Issuer, o.config.Audience)
	}
	who.subject, who.until = token.Subject, time.Now().Add(min(recheckInterval, time.Until(token.Expiry)))
	return who, nil
}

func (o *OIDC) discover() (*oidc.IDTokenVerifier, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.verifier != nil {
		return o.verifier, nil
	}
	if time.Since(o.failedAt) < askInterval {
		return nil, errProvider
	}
	// The provider keeps this context for fetching keys, so it cannot be a request's.
	provider, err := oidc.NewProvider(oidc.ClientContext(context.Background(), o.client), o.config.Issuer)
	if err != nil {
		o.failedAt = time.Now()
		o.log.Warn("cannot discover the identity provider", "issuer", o.config.Issuer, "error", err)
		return nil, errProvider
	}
	o.verifier = provider.Verifier(&oidc.Config{ClientID: o.config.Audience})
	return o.verifier, nil
}

// caller gives an identity the highest role of its grants, in the projects where it has that role.
func (o *OIDC) caller(who identity) (Caller, error) {
	// The issuer is part of the ID, so that no token passes for the user of an API key.
	name, _ := claim(who.claims, o.config.NameClaim).(string)
	caller := Caller{UserID: UserID(o.config.Issuer + "\x00" + who.subject), Name: store.Text(cmp.Or(name, who.subject))}
	for _, grant := range o.config.Grants {
		role := spec.CallerRole(grant.Role)
		if !matches(grant, who.claims) {
			continue
		}
		if !caller.Is(role) {
			caller.Role, caller.Projects = role, nil
		}
		for _, project := range grant.Projects {
			if id, exists := o.projectID(project); exists && role == caller.Role && !slices.Contains(caller.Projects, id) {
				caller.Projects = append(caller.Projects, id)
			}
		}
	}
	if caller.Role == "" {
		return Caller{}, fault.New(fault.Forbidden, "the token of %s is valid, but matches none of the server's oidc.grants; ask an ADMIN", caller.Name)
	}
	return caller, nil
}

func matches(grant config.Grant, claims map[string]any) bool {
	// Many providers let users type in any address.
	if grant.Claim == "email" && !holds(claims["email_verified"], "true") {
		return false
	}
	return holds(claim(claims, grant.Claim), grant.Value)
}

func holds(claim any, value string) bool {
	switch claim := claim.(type) {
	case string:
		return claim == value
	case bool:
		return strconv.FormatBool(claim) == value
	case float64:
		return strconv.FormatFloat(claim, 'f', -1, 64) == value
	case []any:
		return slices.ContainsFunc(claim, func(item any) bool { return holds(item, value) })
	}
	return false
}

// claim tries the whole name first, since a claim such as https://example.com/roles has dots of its own.
func claim(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	outer, inner, nested := strings.Cut(name, ".")
	if object, ok := claims[outer].(map[string]any); ok && nested {
		return claim(object, inner)
	}
	return nil
}

// paced spaces requests out.
type paced struct{ limiter *rate.Limiter }

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.limiter.Wait(r.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}
