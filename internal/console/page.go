package console

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
)

func (s Site) page(text, policy string) http.Handler {
	signIn, origin := s.signIn()
	text, policy = strings.ReplaceAll(text, "{signIn}", html.EscapeString(signIn)), strings.ReplaceAll(policy, "{provider}", origin)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		nonce, h := rand.Text(), w.Header()
		h.Set("Content-Type", "text/html; charset=utf-8")
		h.Set("Content-Security-Policy", strings.ReplaceAll(policy, placeholder, nonce))
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		_, _ = io.WriteString(w, strings.NewReplacer(placeholder, nonce, `="./`, `="`+html.EscapeString(s.root(r))).Replace(text))
	})
}

// root is the way from a page to the console's top. It is relative unless the request came by the public URL, so a
// page also works through any other prefix, or none, as with a forwarded port.
func (s Site) root(r *http.Request) string {
	if public, err := url.Parse(s.PublicURL); err == nil && public.Host == cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host) {
		return strings.TrimSuffix(public.EscapedPath(), "/") + "/"
	}
	return "./" + strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1)
}

// signIn returns what the page needs to sign people in, as JSON, and the provider's origin for its policy.
func (s Site) signIn() (settings, origin string) {
	if s.OIDC == nil || s.OIDC.ClientID == "" {
		return "null", ""
	}
	scopes := s.OIDC.Scopes
	if scopes == nil {
		scopes = []string{"email", "profile"}
	}
	// An ID token's audience is its client. Any other audience is that of an access token.
	data, _ := json.Marshal(map[string]any{
		"issuer": s.OIDC.Issuer, "clientId": s.OIDC.ClientID, "scopes": scopes, "sendsIdToken": s.OIDC.Audience == s.OIDC.ClientID,
	})
	issuer, _ := url.Parse(s.OIDC.Issuer) // the configuration has been checked
	return string(data), " " + issuer.Scheme + "://" + issuer.Host
}
