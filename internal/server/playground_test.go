package server

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFallbackPlaygroundSignsInAndHasTheExamples(t *testing.T) {
	page := httptest.NewRecorder()
	playground().ServeHTTP(page, httptest.NewRequest(http.MethodGet, playgroundPath, nil))
	for _, part := range []string{"sessionStorage.getItem", "wsConnectionParams: credentials", `defaultQuery: "# Welcome`} {
		assert.Contains(t, page.Body.String(), part)
	}
}
