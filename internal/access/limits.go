package access

import (
	"cmp"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/internal/spec"
	"infergate/internal/traffic"
)

// Limits are what the inference requests of one API key or access token are held to. Zeros mean no limit.
type Limits struct {
	// ID is that of the key or token, and Holder names it in a refusal, as in "This access token".
	ID     uuid.UUID
	Holder string
	// Rate is for each minute.
	Rate        traffic.Spent
	Concurrency int
	Priority    spec.Priority
	Budget      *spec.Budget

	// maker is the API key that made the credential, if any.
	maker uuid.UUID
	admin bool
}

func limitsOfToken(row *ent.AccessToken) Limits {
	return Limits{
		ID: row.ID, Holder: "This access token", Priority: row.Priority, Budget: row.Budget, maker: row.MakerID,
		Rate: traffic.Spent{Requests: orZero(row.RequestsPerMinute), Tokens: orZero(row.TokensPerMinute)}, Concurrency: int(orZero(row.MaxConcurrency)),
	}
}

func limitsOfKey(row *ent.Key) Limits {
	return Limits{
		ID: row.ID, Holder: "This API key", Priority: row.Priority, Budget: row.Budget, maker: row.MakerID, admin: row.Role == spec.Admin,
		Rate: traffic.Spent{Requests: orZero(row.RequestsPerMinute), Tokens: orZero(row.TokensPerMinute)}, Concurrency: int(orZero(row.MaxConcurrency)),
	}
}

func orZero(limit *int) int64 {
	if limit == nil {
		return 0
	}
	return int64(*limit)
}

func (l Limits) any() bool {
	return l.Rate != (traffic.Spent{}) || l.Concurrency > 0 || l.Budget != nil
}

// Limited reports whether an API key has a limit or a budget, which all that it makes shares.
func Limited(key *ent.Key) bool { return limitsOfKey(key).any() }

// Limited reports whether the caller has such a key.
func (c Caller) Limited() bool { return c.Role != spec.Admin && c.Limits.any() }

// Allowance is all that one request is held to.
type Allowance struct {
	Priority spec.Priority
	// Limits are those of its credential, and of the keys that made that. Each has to allow the request.
	Limits []Limits
}

// Allowance returns what a request to a resource is held to.
func (c *Credential) Allowance(r *Resource) Allowance {
	if token := c.Token(r); token != nil {
		return c.directory.allowance(token.Limits)
	}
	if len(c.Tokens) > 0 { // on a public deployment, for which the token's project pays
		limits := c.Tokens[0].Limits
		limits.Rate = traffic.Spent{} // those are for its own deployment
		return c.directory.allowance(limits)
	}
	return c.directory.allowance(c.Limits)
}

// allowance follows a credential's makers as they are now, so that a change to a key reaches all that it has made.
func (d *Directory) allowance(own Limits) Allowance {
	a := Allowance{Priority: cmp.Or(own.Priority, spec.Normal)}
	for l := own; l.ID != uuid.Nil; l = d.makerOf(l) {
		if l.ID != own.ID {
			l.Holder = "The API key that made this credential"
		}
		if l.any() {
			a.Limits = append(a.Limits, l)
		}
		if !l.admin && a.Priority.Outranks(l.Priority) {
			a.Priority = l.Priority
		}
	}
	return a
}

// makerOf returns zero limits if no key made the credential, or that key is gone.
func (d *Directory) makerOf(l Limits) Limits {
	if l.maker == uuid.Nil {
		return Limits{}
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	if key := d.index.keys[d.index.filedUnder[l.maker]]; key != nil {
		return limitsOfKey(key)
	}
	return Limits{}
}
