package store

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
)

var caseFolder = cases.Fold()

// Fold returns text without letter case. A letter may become several, as ß becomes ss.
func Fold(text string) string {
	// cases.Fold swaps the two cases of Cherokee, so they end alike only if they start alike.
	return caseFolder.String(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cherokee, r) {
			return unicode.ToUpper(r)
		}
		return r
	}, text))
}

// foldValue is SQLite's function fold(), which may be passed NULL.
func foldValue(value any) string {
	text, _ := value.(string)
	return Fold(text)
}
