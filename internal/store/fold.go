package store

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
)

// foldings has each letter that differs from its caseless form. Some fold to several, as ß does to ss.
var foldings = sync.OnceValue(func() map[rune]string {
	table, folder := map[rune]string{}, cases.Fold()
	// No plane after the second has letter case.
	for r := range rune(0x20000) {
		if !unicode.IsLetter(r) && unicode.SimpleFold(r) == r {
			continue
		}
		// By way of the capital, so that both cases of Cherokee end alike.
		letter := r
		if unicode.Is(unicode.Cherokee, r) {
			letter = unicode.ToUpper(r)
		}
		if folded := folder.String(string(letter)); folded != string(r) {
			table[r] = folded
		}
	}
	return table
})

// fold returns text without letter case.
func fold(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r < utf8.RuneSelf {
			b.WriteRune(unicode.ToLower(r))
		} else if folded, ok := foldings()[r]; ok {
			b.WriteString(folded)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// foldValue is fold for SQLite, which may pass NULL.
func foldValue(value any) string {
	text, _ := value.(string)
	return fold(text)
}

// fold returns text in a form to compare with needles that are folded already. PostgreSQL's own functions
// depend on its locale and version, so it is told of just those letters that could be part of a match.
func (g grammar) fold(text fragment, needles ...string) fragment {
	if !g.postgres() {
		return clause("fold(?)", text)
	}
	wanted := strings.Join(needles, "")
	folded := text
	var from, to strings.Builder
	for _, r := range slices.Sorted(maps.Keys(foldings())) {
		switch result := foldings()[r]; {
		case !strings.ContainsAny(wanted, result):
		case utf8.RuneCountInString(result) > 1:
			folded = clause("replace(?, ?, ?)", folded, string(r), result)
		default:
			from.WriteRune(r)
			to.WriteString(result)
		}
	}
	return clause(`CASE WHEN octet_length(?) = length(?) THEN lower(? COLLATE "C") ELSE translate(?, ?, ?) END`,
		text, text, text, folded, from.String(), to.String())
}
