// Package console serves the web console and GraphiQL from files in the binary. Their source is in
// clients/console; a binary that was built without npm says so instead.
package console

import (
	"bytes"
	"compress/gzip"
	"embed"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"infergate/internal/config"
)

//go:embed built
var built embed.FS

// placeholder stands in the built pages and in the policies where each response has a nonce of its own.
const placeholder = "{nonce}"

// Scripts are allowed by nonce and not by 'self', because replicas answer on this origin too.
const (
	sharedPolicy = "default-src 'none'; script-src 'nonce-{nonce}'; connect-src 'self'{provider}; img-src 'self' data:; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	consolePolicy = sharedPolicy + "style-src 'nonce-{nonce}'; require-trusted-types-for 'script'; trusted-types 'none'"
	// GraphiQL's editor writes styles as it runs, and checks queries in workers.
	playgroundPolicy = sharedPolicy + "style-src 'self' 'unsafe-inline'; font-src 'self' data:; worker-src 'self'"
	// A worker goes by the policy of its own script.
	assetPolicy = "default-src 'none'; script-src 'self'"
)

// Only the console's own paths get its page, so that a mistyped call of the API still gets a 404.
var paths = []string{
	"/deploy", "/deployments", "/deployments/{id}", "/deployments/{id}/{tab}", "/models", "/models/{tab}", "/chat", "/usage", "/batches", "/access", "/access/{tab}",
}

const notBuilt = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Infergate</title>
<link rel="icon" href="data:,">
<style nonce="{nonce}">body { font: 1rem/1.6 system-ui, sans-serif; max-width: 36rem; margin: 15vh auto; padding: 0 1rem }</style>
<h1>Infergate is serving</h1>
<p>This binary was built without the web console. To get it, install Node.js 20.19 or later with npm, run
<code>make</code> in the checkout, and start <code>bin/infergate serve</code>.
<p>Everything else works as it is: the API, the command line and the <a href="./playground">playground</a>.
`

// Site is the console's files, with those in assets/ compressed by gzip.
type Site struct {
	files fs.FS
	// PublicURL may have a path, which a proxy strips. OIDC is nil without a provider.
	PublicURL string
	OIDC      *config.OIDC
}

// Embedded returns the site that this binary was built with.
func Embedded() Site {
	files, _ := fs.Sub(built, "built/site") // fails only for a malformed name
	return Site{files: files}
}

// Built reports whether there is a console to serve.
func (s Site) Built() bool {
	_, err := fs.Stat(s.files, "index.html")
	return err == nil
}

// Mount adds the console's routes. The fallback serves /playground if the site was not built.
func (s Site) Mount(mux *http.ServeMux, fallback http.Handler) {
	console, playground := s.page(notBuilt, consolePolicy), fallback
	if html, err := fs.ReadFile(s.files, "index.html"); err == nil {
		console = s.page(string(html), consolePolicy)
	}
	if html, err := fs.ReadFile(s.files, "playground.html"); err == nil {
		playground = s.page(string(html), playgroundPolicy)
	}
	mux.Handle("GET /{$}", console)
	for _, end := range []string{"", "/{$}"} {
		for _, path := range paths {
			mux.Handle("GET "+path+end, console)
		}
		mux.Handle("GET /playground"+end, playground)
	}
	mux.HandleFunc("GET /assets/{name}", s.serveAsset)
}

func (s Site) serveAsset(w http.ResponseWriter, r *http.Request) {
	name, h := r.PathValue("name"), w.Header()
	body, err := fs.ReadFile(s.files, "assets/"+name+".gz")
	if err != nil {
		http.NotFound(w, r)
		return
	}
	if acceptsGzip(r.Header.Get("Accept-Encoding")) {
		h.Set("Content-Encoding", "gzip")
	} else if body, err = unzip(body); err != nil {
		http.Error(w, "this file of the console is damaged; build the binary again", http.StatusInternalServerError)
		return
	}
	h.Set("Content-Type", contentType(name))
	h.Set("Content-Length", strconv.Itoa(len(body)))
	h.Set("Content-Security-Policy", assetPolicy)
	// A file's name has a hash of its content.
	h.Set("Cache-Control", "public, max-age=31536000, immutable")
	h.Set("Vary", "Accept-Encoding")
	h.Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(body)
}

func contentType(name string) string {
	if known := mime.TypeByExtension(path.Ext(name)); known != "" {
		return known
	}
	return "application/octet-stream"
}

func acceptsGzip(header string) bool {
	for item := range strings.SplitSeq(header, ",") {
		if coding, params, _ := mime.ParseMediaType(item); coding == "gzip" {
			weight, err := strconv.ParseFloat(params["q"], 64)
			return err != nil || weight > 0
		}
	}
	return false
}

func unzip(zipped []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
