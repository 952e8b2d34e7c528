package dialect

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"infergate/internal/rawjson"
)

func TestNoWayToWriteALimitGetsRoundABudget(t *testing.T) {
	for _, c := range []struct {
		path, body     string
		limit, choices int64
		// held is the body when it is first held to 50 tokens.
		held string
	}{
		{chatPath, `{}`, 0, 1, `{"max_tokens":50}`},
		{chatPath, `{"max_tokens":1,"max_completion_tokens":900,"n":"3"}`, 900, 3, `{"max_tokens":1,"max_completion_tokens":50,"n":"3"}`},
		{chatPath, `{"max_tokens":5,"n_predict":-1}`, 0, 1, `{"max_tokens":50,"n_predict":50}`},
		{chatPath, `{"n_predict":1}`, 0, 1, `{"n_predict":1,"max_tokens":50}`},
		{chatPath, `{"max_tokens":1e3}`, 1000, 1, `{"max_tokens":50}`},
		{completionsPath, `{"max_tokens":null,"prompt":["a","b"],"best_of":2}`, 0, 4, `{"max_tokens":50,"prompt":["a","b"],"best_of":2}`},
		{completionsPath, `{"max_tokens":60,"prompt":[1,2,3]}`, 60, 1, `{"max_tokens":50,"prompt":[1,2,3]}`},
		{"/v1/responses", `{"max_tokens":1}`, 0, 1, `{"max_tokens":1,"max_output_tokens":50}`},
		{"/v1/messages", `{"max_tokens":99}`, 99, 1, `{"max_tokens":50}`},
	} {
		route := FindRoute(http.MethodPost, c.path)
		request, err := rawjson.Parse([]byte(c.body))
		require.NoError(t, err)
		limit, _ := OutputLimit(route, request)
		assert.Equal(t, []int64{c.limit, c.choices}, []int64{limit, Choices(request)}, c.body)
		assert.JSONEq(t, c.held, string(request.With(LimitEdits(route, request, 50)[0]...)), c.body)
	}
}
