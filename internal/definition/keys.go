package definition

import (
	"cmp"
	"strings"
	"unicode"

	"infergate/internal/fault"
)

var (
	withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "")
	// synonyms maps other names of a key to its field's name, both in folded form.
	synonyms = map[string]string{"createdat": "created", "modifiedat": "lastmodified"}
)

// foldKey gives all spellings of a key one form: max_retries, max-retries and maxRetries are "maxretries".
func foldKey(key string) string {
	key = strings.ToLower(withoutSeparators.Replace(key))
	return cmp.Or(synonyms[key], key)
}

// snakeCase spells a field or a path as definition files usually do, for messages.
func snakeCase(name string) string {
	var b strings.Builder
	for _, c := range name {
		if unicode.IsUpper(c) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(c))
	}
	return b.String()
}

// isField reports whether the last field of a path has the given name.
func isField(at fault.Path, name string) bool {
	return strings.HasSuffix(string(at), "."+name)
}
