package gqlhttp

import (
	"net/http"
	"slices"
	"strings"
)

// CORS lets pages of the given origins call next. With no origins it adds nothing.
// Cookies are never allowed: a caller is known by its Authorization header alone.
func CORS(origins []string, next http.Handler) http.Handler {
	if len(origins) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header, origin := w.Header(), r.Header.Get("Origin")
		header.Add("Vary", "Origin")
		if origin == "" || !allows(origins, origin) {
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Origin", origin)
		if method := r.Header.Get("Access-Control-Request-Method"); r.Method == http.MethodOptions && method != "" {
			header.Set("Access-Control-Allow-Methods", method)
			header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			header.Set("Access-Control-Max-Age", "3600")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		header.Set("Access-Control-Expose-Headers", "*")
		next.ServeHTTP(w, r)
	})
}

func allows(origins []string, origin string) bool {
	return slices.Contains(origins, "*") || slices.Contains(origins, strings.ToLower(origin))
}
