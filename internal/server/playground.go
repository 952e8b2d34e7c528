package server

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"

	"infergate/internal/console"
)

const playgroundPath = "/playground"

var (
	//go:embed playground.html
	playgroundPage string
	//go:embed examples.graphql
	examples string
)

// playground serves GraphiQL from a CDN, for a binary that was built without the console, which has its own copy.
func playground() http.Handler {
	page := template.Must(template.New("playground").Parse(playgroundPage))
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
		w.Header().Set("Referrer-Policy", "no-referrer")
		_ = page.Execute(w, examples)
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
