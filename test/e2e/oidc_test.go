package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"infergate/test/harness"
)

func TestOIDCTokensGetTheRightsOfTheirClaims(t *testing.T) {
	t.Parallel()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "1", Algorithm: oidc.RS256}}}
	var up atomic.Bool
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		provider.ServeHTTP(w, r)
	}))
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)

	s := harness.Start(t, harness.Config(`
oidc:
  issuer: `+issuer.URL+`
  audience: infergate
  grants:
    - {value: readers, role: viewer, projects: [default]}
    - {value: writers, role: MEMBER, projects: [default]}
    - {value: builders, role: MEMBER, projects: [research, not-made-yet]}
    - {claim: realm_access.roles, value: root, role: ADMIN}
    - {claim: email, value: boss@example.com, role: ADMIN}
`))
	s.Must(`mutation { createProject(input: {name: "research"}) { project { id } } }`)
	sign := func(key *rsa.PrivateKey, claims object) string {
		text, err := json.Marshal(harness.Merge(object{
			"iss": issuer.URL, "aud": "infergate", "sub": "u1", "email": "ada@example.com", "exp": time.Now().Add(time.Hour).Unix(),
		}, claims))
		require.NoError(t, err)
		return oidctest.SignIDToken(key, "1", oidc.RS256, string(text))
	}
	as := func(claims object) *harness.Client { return s.As(sign(key, claims)) }
	const whoAmI = `{ viewer { name role projects { name } } }`
	reader := as(object{"groups": []string{"readers"}})

	reader.Fail("UNAVAILABLE", whoAmI)
	up.Store(true)
	harness.Eventually(t, func() error {
		if errs := reader.Do(whoAmI).Errors; errs != nil {
			return fmt.Errorf("%v", errs)
		}
		return nil
	})
	assert.JSONEq(t, `{"name": "ada@example.com", "role": "VIEWER", "projects": [{"name": "default"}]}`, reader.Must(whoAmI).Get("viewer").Raw)
	reader.Fail("FORBIDDEN", `mutation { createDeployment(input: {metadata: {name: "no"}}) { changed } }`)

	both := as(object{"groups": []string{"builders", "readers"}})
	assert.JSONEq(t, `{"name": "ada@example.com", "role": "MEMBER", "projects": [{"name": "research"}]}`, both.Must(whoAmI).Get("viewer").Raw,
		"being a VIEWER of one project and a MEMBER of another makes nobody a MEMBER of both")

	admin := as(object{"realm_access": object{"roles": []string{"root"}}})
	id := admin.Deploy("by-token")
	assert.Equal(t, "ada@example.com", s.Deployment(id, "createdBy").Get("createdBy").Str)
	_, err = reader.Chat(t.Context(), harness.Prompt{Model: "by-token"})
	assert.NoError(t, err)
	_, err = both.Chat(t.Context(), harness.Prompt{Model: "by-token"})
	assert.Error(t, err)

	as(object{"groups": "others"}).Fail("FORBIDDEN", whoAmI)
	as(object{"email": "boss@example.com"}).Fail("FORBIDDEN", whoAmI)
	assert.Equal(t, "ADMIN", as(object{"email": "boss@example.com", "email_verified": true}).Must(whoAmI).Get("viewer.role").Str)

	otherKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(reader.Key, ".")[1] + "."
	for _, token := range []string{
		sign(otherKey, object{"groups": "readers"}),
		sign(key, object{"groups": "readers", "aud": "another"}),
		sign(key, object{"groups": "readers", "iss": issuer.URL + "/other"}),
		sign(key, object{"groups": "readers", "exp": time.Now().Add(-time.Minute).Unix()}),
		unsigned,
	} {
		s.As(token).Fail("UNAUTHENTICATED", whoAmI)
	}

	expiring := as(object{"groups": "readers", "exp": time.Now().Add(3 * time.Second).Unix()})
	errs := expiring.Subscribe(harness.WebSocket, `subscription { deploymentChanged { id } }`).End()
	require.Len(t, errs, 1)
	assert.Equal(t, "UNAUTHENTICATED", errs[0].Code)

	addEchoModel(t, s)
	assert.Contains(t, as(object{"groups": []string{"writers", "builders"}}).Upload(nil).Body, "OpenAI-Project")
	batch := reader.StartBatch(batchOf("one", "flaky"))
	up.Store(false)
	s.Restart()
	assert.EqualValues(t, 2, s.AwaitBatch(batch, "completed").Get("request_counts.completed").Int(), "the batch keeps its user's rights")
	s.Await(`{ usageReport(from: "2020-01-01", groupBy: [CREDENTIAL, MODEL]) { credential model } }`, nil, func(data gjson.Result) bool {
		return data.Get(`usageReport.#(model=="chat").credential`).Str == "ada@example.com"
	})
}
