package server

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	graphiql "github.com/99designs/gqlgen/graphql/playground"

	"infergate/internal/console"
)

const playgroundPath = "/playground"

//go:embed examples.graphql
var examples string

// signIn takes the key from the link's fragment, which browsers send to no server, and keeps it for this
// tab alone. It leaves the address bar at once.
const signIn = `
      const linkedKey = new URLSearchParams(location.hash.slice(1)).get('key');
      if (linkedKey) {
        sessionStorage.setItem('infergate-key', linkedKey);
        history.replaceState(null, '', location.pathname);
      }
      const key = sessionStorage.getItem('infergate-key');
      const credentials = key ? { Authorization: 'Bearer ' + key } : undefined;
      const fetcher =`

// playground serves gqlgen's GraphiQL page, for a binary that was built without the console's. It has no
// options for a key that only the browser knows or for examples, so those are written into its script.
func playground() http.Handler {
	original := httptest.NewRecorder()
	graphiql.Handler("Infergate", "/graphql")(original, nil)
	quoted, _ := json.Marshal(examples)
	page := strings.NewReplacer(
		"const fetcher =", signIn,
		"headers: fetcherHeaders", "headers: credentials, wsConnectionParams: credentials",
		"shouldPersistHeaders: true", "shouldPersistHeaders: false, defaultQuery: "+string(quoted),
	).Replace(original.Body.String())

	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
		w.Header().Set("Referrer-Policy", "no-referrer")
		_, _ = io.WriteString(w, page)
	})
}

func greet(terminal io.Writer, address, adminKey string) {
	page, path := "console", "/"
	if !console.Embedded().Built() {
		page, path = "playground", playgroundPath
	}
	fmt.Fprintf(terminal, "\nInfergate is serving. This link opens the %s as the admin, so keep it to yourself:\n\n    %s%s#key=%s\n\n",
		page, address, path, url.QueryEscape(adminKey))
}
