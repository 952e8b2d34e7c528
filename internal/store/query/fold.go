package query

import (
	"strings"
	"sync"
	"unicode/utf8"

	"infergate/internal/store"
)

// foldedLetters lists the letters that store.Fold changes.
var foldedLetters = sync.OnceValue(func() (letters []foldedLetter) {
	// No plane of Unicode after the second has letter case.
	for r := range rune(0x20000) {
		if folded := store.Fold(string(r)); folded != string(r) {
			letters = append(letters, foldedLetter{string(r), folded})
		}
	}
	return letters
})

type foldedLetter struct{ from, to string }

// fold returns text in a form to compare with needles that are folded already.
//
// SQLite calls store.Fold. PostgreSQL cannot, and its own functions depend on its locale and version, so the
// statement spells out the letters that could be part of a match. A stored column would not do: filters also
// compare lists and computed URLs, and instances of the first release write rows without it.
func (d sqlDialect) fold(text fragment, needles ...string) fragment {
	if !d.postgres {
		return clause("fold(?)", text)
	}
	wanted := strings.Join(needles, "")
	expanded := text
	var from, to string
	for _, letter := range foldedLetters() {
		switch {
		case !strings.ContainsAny(wanted, letter.to):
		case utf8.RuneCountInString(letter.to) > 1:
			expanded = clause("replace(?, ?, ?)", expanded, letter.from, letter.to)
		default:
			from, to = from+letter.from, to+letter.to
		}
	}
	// Most text is ASCII, for which lower() is right and quicker.
	return clause(`CASE WHEN octet_length(?) = length(?) THEN lower(? COLLATE "C") ELSE translate(?, ?, ?) END`,
		text, text, text, expanded, from, to)
}
