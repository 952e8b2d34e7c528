package identity

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"infergate/ent"
	"infergate/ent/accesstoken"
	"infergate/ent/key"
	"infergate/internal/fault"
	"infergate/internal/service"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/query"
)

var manageTokens = service.MemberRight("manage access tokens")

const (
	minTokenLength = 24
	maxTokenLength = 512
)

// NewToken asks for an access token.
type NewToken struct {
	ModelDeploymentID string
	ExpiresAt         time.Time
	Name              *string
	Token             *string
	Limits
}

// TokenUpdate changes an access token.
type TokenUpdate struct {
	ID        string
	ExpiresAt service.Patch[*time.Time]
	LimitsUpdate
}

// IssuedToken has a token's text, which is never stored.
type IssuedToken struct {
	AccessToken *ent.AccessToken
	Token       string
}

// CreateAccessToken lets the token's bearer call one deployment.
func (s *Service) CreateAccessToken(ctx context.Context, in NewToken) (IssuedToken, error) {
	return service.Write(ctx, s.deps, manageTokens, func(w service.Writer) (IssuedToken, error) {
		var p fault.Problems
		row, err := w.LiveDeployment(ctx, "modelDeploymentId", in.ModelDeploymentID)
		p.Merge("", err)
		token := "igt_" + strings.ToLower(rand.Text()+rand.Text()[:14])
		if in.Token != nil {
			token = *in.Token
		}
		in.check(&p, token, w.Tx.Now)
		in.Limits.check(&p, w.Caller)
		if err := p.Err(); err != nil {
			return IssuedToken{}, err
		}
		if err := checkRoom(w, row.ProjectID); err != nil {
			return IssuedToken{}, err
		}
		hash := store.Hash(token)
		if err := checkTokenUnused(ctx, w.Reader, row, hash); err != nil {
			return IssuedToken{}, err
		}
		create := w.Tx.AccessToken.Create().SetProjectID(row.ProjectID).SetDeploymentID(row.ID).SetCreatedAt(w.Tx.Now).SetMakerID(w.Caller.KeyID).
			SetNillableName(in.Name).SetPrefix(prefix(token)).SetHash(hash).SetExpiresAt(in.ExpiresAt.Truncate(time.Microsecond))
		in.writeTo(create.Mutation(), w.Caller, true)
		created, err := create.Save(ctx)
		if err != nil {
			return IssuedToken{}, fmt.Errorf("insert the token: %w", err)
		}
		w.Audit(created, spec.Diff(nil, auditedToken(created))...)
		return IssuedToken{created, token}, w.Record(ctx, row, "AccessTokenCreated", "Created the access token %s.", describeToken(created))
	})
}

// checkRoom bounds the credentials that MEMBERs can make.
func checkRoom(w service.Writer, project uuid.UUID) error {
	if most := w.Config.Limits.AccessTokens; w.TokenCount != nil && w.TokenCount(project) >= most {
		return fault.New(fault.LimitExceeded, "the project has %d access tokens and CALLER keys, which is the limit (limits.access-tokens); delete some", most)
	}
	return nil
}

func checkTokenUnused(ctx context.Context, r service.Reader, row *ent.Deployment, hash string) error {
	isToken, err1 := r.DB.AccessToken.Query().Where(accesstoken.DeploymentID(row.ID), accesstoken.Hash(hash)).Exist(ctx)
	isKey, err2 := r.DB.Key.Query().Where(key.Hash(hash)).Exist(ctx)
	switch {
	case isToken:
		return fault.At(fault.Conflict, "token", "is one of this deployment's already; choose another, or delete that one")
	case isKey || hash == store.Hash(r.Config.AdminKey):
		return fault.At(fault.Conflict, "token", "is an API key, which can call the deployment as it is; choose another text")
	}
	return errors.Join(err1, err2)
}

// describeToken names a token in an event, without giving it away.
func describeToken(token *ent.AccessToken) string {
	if token.Name != nil {
		return fmt.Sprintf("%q (%s…)", *token.Name, token.Prefix)
	}
	return token.Prefix + "…"
}

func (in *NewToken) check(p *fault.Problems, token string, now time.Time) {
	if len(token) < minTokenLength || len(token) > maxTokenLength || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		p.Add("token", "must have %d to %d characters of ASCII, without spaces; omit it to have one made", minTokenLength, maxTokenLength)
	}
	if in.Name != nil {
		name, err := spec.CleanName(*in.Name)
		p.Merge("name", err)
		in.Name = &name
	}
	checkExpiry(p, &in.ExpiresAt, now)
}

// UpdateAccessToken changes a token's expiry and limits. Its text stays.
func (s *Service) UpdateAccessToken(ctx context.Context, in TokenUpdate) (*ent.AccessToken, error) {
	return service.Write(ctx, s.deps, manageTokens, func(w service.Writer) (*ent.AccessToken, error) {
		row, err := service.Find(ctx, w.View, query.AccessTokens, "id", in.ID)
		if err == nil {
			err = checkMaker(w.Caller, row.MakerID)
		}
		if err != nil {
			return nil, err
		}
		var p fault.Problems
		limits := in.applyTo(Limits{RequestsPerMinute: row.RequestsPerMinute, TokensPerMinute: row.TokensPerMinute, MaxConcurrency: row.MaxConcurrency, Budget: row.Budget})
		limits.check(&p, w.Caller)
		checkExpiry(&p, in.ExpiresAt.Value, w.Tx.Now)
		if in.ExpiresAt.Set && in.ExpiresAt.Value == nil {
			p.Add("expiresAt", "is null, but every access token expires; give a time, or omit it")
		}
		if err := p.Err(); err != nil {
			return nil, err
		}
		update := w.Tx.AccessToken.UpdateOne(row)
		if at := in.ExpiresAt.Value; at != nil {
			update.SetExpiresAt(at.Truncate(time.Microsecond))
		}
		limits.writeTo(update.Mutation(), w.Caller, in.Priority.Set)
		before := auditedToken(row)
		if row, err = update.Save(ctx); err != nil {
			return nil, fmt.Errorf("update the token: %w", err)
		}
		w.Audit(row, spec.Diff(before, auditedToken(row))...)
		owner := &ent.Deployment{ID: row.DeploymentID, ProjectID: row.ProjectID}
		return row, w.Record(ctx, owner, "AccessTokenUpdated", "Changed the access token %s.", describeToken(row))
	})
}

// DeleteAccessTokens revokes all of the tokens, or none.
func (s *Service) DeleteAccessTokens(ctx context.Context, refs service.Refs) ([]uuid.UUID, error) {
	return service.DeleteAll(ctx, s.deps, manageTokens, query.AccessTokens, refs, func(w service.Writer, token *ent.AccessToken) error {
		w.MarkRevocation()
		if err := w.Tx.AccessToken.DeleteOne(token).Exec(ctx); err != nil {
			return err
		}
		owner := &ent.Deployment{ID: token.DeploymentID, ProjectID: token.ProjectID}
		return w.Record(ctx, owner, "AccessTokenDeleted", "Deleted the access token %s.", describeToken(token))
	})
}
