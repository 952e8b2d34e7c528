package access_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/ent"
	"infergate/internal/access"
	"infergate/internal/fault"
	"infergate/internal/spec"
	"infergate/internal/store"
	"infergate/internal/store/storetest"
	"infergate/internal/traffic"
)

func TestWhatACredentialMayCallAndWhoPays(t *testing.T) {
	login := spec.BasicAuth{Username: "ann", Password: "pw"}
	r := access.Resource{ID: uuid.New(), Project: uuid.New(), Login: new(login.Login([]byte("salt")))}
	other := uuid.New()
	key := func(role spec.CallerRole, projects ...uuid.UUID) *access.Credential {
		return &access.Credential{Caller: access.Caller{Role: role, Projects: projects}}
	}
	token := func(deployment, project uuid.UUID) *access.Credential {
		return &access.Credential{Tokens: []*access.Token{{Deployment: deployment, Project: project}}}
	}
	for name, c := range map[string]struct {
		credential *access.Credential
		opens      bool
		payer      uuid.UUID
	}{
		"an admin":                      {key(spec.Admin), true, r.Project},
		"a viewer":                      {key(spec.Viewer, r.Project), true, r.Project},
		"a member of two projects":      {key(spec.Member, other, r.Project), true, r.Project},
		"another project's member":      {key(spec.Member, other), false, other},
		"its token":                     {token(r.ID, r.Project), true, r.Project},
		"a neighbour's token":           {token(uuid.New(), r.Project), false, r.Project},
		"another project's token":       {token(uuid.New(), other), false, other},
		"its login":                     {access.WithLogin(login), true, r.Project},
		"a login with another password": {access.WithLogin(spec.BasicAuth{Username: "ann"}), false, r.Project},
		"nobody":                        {access.Anonymous(), false, r.Project},
	} {
		private, public := r, r
		public.Public = true
		want := []access.Claim{access.NoClaim, access.PublicClaim}
		if c.opens {
			want = []access.Claim{access.CredentialClaim, access.CredentialClaim}
		}
		assert.Equal(t, want, []access.Claim{c.credential.Claim(&private), c.credential.Claim(&public)}, name)
		assert.Equal(t, c.payer, c.credential.Payer(&public), name)
	}
	r.InDefaultProject = true
	assert.Greater(t, key(spec.Admin).Claim(&r), access.CredentialClaim)
}

func TestARoleIncludesTheLowerOnes(t *testing.T) {
	member := access.Caller{Role: spec.Member}
	require.NoError(t, member.Require(spec.Viewer, "look"))
	assert.Equal(t, fault.Forbidden, fault.CodeOf(member.Require(spec.Admin, "rule")))
	assert.Equal(t, fault.Unauthorized, fault.CodeOf(access.Caller{}.Require(spec.Viewer, "look")))
}

// following returns an authenticator, and a function that commits a write and has the authenticator follow it.
func following(t *testing.T, s *store.Store) (*access.Authenticator, func(func(*store.Tx))) {
	a := &access.Authenticator{Directory: access.NewDirectory(s), AdminKeyHash: store.Hash("admin")}
	seen := int64(store.Beginning)
	return a, func(write func(*store.Tx)) {
		require.NoError(t, s.Write(t.Context(), func(tx *store.Tx) error { write(tx); return nil }))
		changes, err := s.Changes(t.Context(), seen)
		require.NoError(t, err)
		require.NoError(t, a.Directory.Follow(t.Context(), changes))
		seen = changes.Number
	}
}

func newKey(tx *store.Tx, text string, project uuid.UUID) *ent.KeyCreate {
	return tx.Key.Create().SetUserName("ann").SetPrefix("k").SetHash(store.Hash(text)).SetRole(spec.Member).SetProjectID(project).SetCreatedAt(tx.Now)
}

func TestKeysAndProjectsAreFollowed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		a, commit := following(t, s)
		commit(func(*store.Tx) {})
		var team *ent.Project
		commit(func(tx *store.Tx) {
			team = tx.Project.Create().SetName("team").SetDomainName("d").SetCreatedAt(tx.Now).SaveX(ctx)
			newKey(tx, "good", team.ID).ExecX(ctx)
			newKey(tx, "old", team.ID).SetExpiresAt(tx.Now).ExecX(ctx)
		})
		caller, err := a.Authenticate(ctx, "good")
		require.NoError(t, err)
		assert.Equal(t, []uuid.UUID{team.ID}, caller.Projects)
		_, err = a.Authenticate(ctx, "old")
		assert.ErrorContains(t, err, "expired at")
		id, _ := a.Directory.ProjectID("team")
		assert.Equal(t, team.ID, id)

		commit(func(tx *store.Tx) { tx.Key.Delete().ExecX(ctx); tx.Project.DeleteOne(team).ExecX(ctx) })
		_, err = a.Authenticate(ctx, "good")
		assert.Equal(t, fault.Unauthorized, fault.CodeOf(err))
		_, exists := a.Directory.ProjectID("team")
		assert.False(t, exists)
		admin, _ := a.Authenticate(ctx, "admin")
		assert.Equal(t, spec.Admin, admin.Role)
	})
}

func TestTokensAreFollowedOneByOne(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		a, commit := following(t, s)
		var one, two *ent.Deployment
		var first *ent.AccessToken
		commit(func(tx *store.Tx) {
			one = storetest.Deployment(tx, s.DefaultProject(), "one").SaveX(ctx)
			two = storetest.Deployment(tx, s.DefaultProject(), "two").SaveX(ctx)
			first = storetest.Token(tx, one, "same").SetTokensPerMinute(9).SaveX(ctx)
			storetest.Token(tx, one, "untouched").ExecX(ctx)
		})
		identify := func(text string) *access.Credential { return a.Identify(ctx, text, time.Now()) }
		untouched := identify("untouched").Token(&access.Resource{ID: one.ID})
		assert.Equal(t, traffic.Spent{Tokens: 9}, identify("same").Token(&access.Resource{ID: one.ID}).Limits.Rate)

		commit(func(tx *store.Tx) { storetest.Token(tx, two, "same").ExecX(ctx) })
		assert.Len(t, identify("same").Tokens, 2)
		commit(func(tx *store.Tx) { tx.AccessToken.DeleteOne(first).ExecX(ctx) })
		assert.Nil(t, identify("same").Token(&access.Resource{ID: one.ID}))
		assert.NotNil(t, identify("same").Token(&access.Resource{ID: two.ID}))
		assert.Same(t, untouched, identify("untouched").Token(&access.Resource{ID: one.ID}), "it was not read again")

		expired := a.Identify(ctx, "same", time.Now().Add(2*time.Hour))
		assert.True(t, expired.Lapsed && expired.Tokens == nil)
		assert.Contains(t, expired.Problem, "expired at")
	})
}

func TestABadBearerIsLapsedOnlyIfItWasMeantForThisServer(t *testing.T) {
	a := &access.Authenticator{Directory: access.NewDirectory(nil), OIDC: func(context.Context, string) (access.Caller, error) {
		return access.Caller{}, fault.New(fault.Unavailable, "no answer")
	}}
	for bearer, want := range map[string]string{"EMPTY": "false false", "igt_x": "true false", "igk_x": "true false", "a.b.c": "true true"} {
		c := a.Identify(t.Context(), bearer, time.Now())
		assert.NotEmpty(t, c.Problem)
		assert.Equal(t, want, fmt.Sprint(c.Lapsed, c.Unchecked), bearer)
	}
}

func TestLongExpiredTokensLeaveMemoryUnlessACallerChoseTheirText(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		a, commit := following(t, s)
		commit(func(tx *store.Tx) {
			d := storetest.Deployment(tx, s.DefaultProject(), "m").SaveX(t.Context())
			for text, age := range map[string]time.Duration{"igt_old": 2 * time.Hour, "igt_recent": time.Minute, "chosen": 2 * time.Hour} {
				tx.AccessToken.Create().SetProjectID(d.ProjectID).SetDeploymentID(d.ID).SetCreatedAt(tx.Now).
					SetPrefix(text).SetHash(store.Hash(text)).SetExpiresAt(tx.Now.Add(-age)).ExecX(t.Context())
			}
		})
		assert.Equal(t, 2, a.Directory.TokenCount(s.DefaultProject()))
		for _, text := range []string{"igt_old", "igt_recent", "chosen"} {
			assert.True(t, a.Identify(t.Context(), text, time.Now()).Lapsed, text)
		}
	})
}
