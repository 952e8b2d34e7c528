package gqlhttp

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCORSAnswersOnlyForItsOrigins(t *testing.T) {
	const app, reachedNext = "https://App.example", http.StatusTeapot
	send := func(allowed, method string) (int, http.Header) {
		request, recorder := httptest.NewRequest(method, "/", nil), httptest.NewRecorder()
		request.Header.Set("Origin", app)
		request.Header.Set("Access-Control-Request-Method", "DELETE")
		request.Header.Set("Access-Control-Request-Headers", "X-Api-Key, authorization")
		CORS([]string{allowed}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(reachedNext) })).ServeHTTP(recorder, request)
		assert.Contains(t, recorder.Header().Get("Vary"), "Origin")
		recorder.Header().Del("Vary")
		return recorder.Code, recorder.Header()
	}
	for _, allowed := range []string{"https://app.example", "*"} {
		status, header := send(allowed, http.MethodOptions)
		assert.Equal(t, http.StatusNoContent, status)
		assert.Equal(t, http.Header{
			"Access-Control-Allow-Origin": {app}, "Access-Control-Allow-Methods": {"DELETE"},
			"Access-Control-Allow-Headers": {"X-Api-Key, authorization"}, "Access-Control-Max-Age": {"3600"},
		}, header)

		status, header = send(allowed, http.MethodPost)
		assert.Equal(t, reachedNext, status)
		assert.Equal(t, http.Header{"Access-Control-Allow-Origin": {app}, "Access-Control-Expose-Headers": {"*"}}, header)
	}
	for _, method := range []string{http.MethodOptions, http.MethodPost} {
		status, header := send("https://other.example", method)
		assert.Equal(t, reachedNext, status)
		assert.Empty(t, header)
	}
}
