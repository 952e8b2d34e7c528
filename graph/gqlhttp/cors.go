package gqlhttp

import (
	"net/http"
	"slices"
	"strings"

	"github.com/rs/cors"
)

// CORS lets pages of the given origins call next. With no origins it adds nothing.
// Cookies are never allowed: a caller is known by its Authorization header alone.
func CORS(origins []string, next http.Handler) http.Handler {
	if len(origins) == 0 {
		return next
	}
	return cors.New(cors.Options{
		AllowOriginFunc: func(origin string) bool { return allowsOrigin(origins, origin) },
		AllowedMethods:  []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"},
		AllowedHeaders:  []string{"*"},
		ExposedHeaders:  []string{"*"},
		MaxAge:          3600,
		// A preflight that is not granted here goes on, since a custom engine may have a policy of its own.
		OptionsPassthrough: true,
	}).Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if granted := w.Header().Get("Access-Control-Allow-Methods") != ""; granted {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

func allowsOrigin(origins []string, origin string) bool {
	return slices.Contains(origins, "*") || slices.Contains(origins, strings.ToLower(origin))
}
