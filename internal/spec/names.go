package spec

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"infergate/internal/fault"
)

const maxNameLength = 256

// ParseID reads an ID. Only a UUID in the usual form with four hyphens is an ID; anything else may be a name.
func ParseID(text string) (uuid.UUID, bool) {
	text = strings.TrimSpace(text)
	id, err := uuid.Parse(text)
	return id, err == nil && len(text) == len(uuid.Nil.String())
}

// CleanName returns a name as it is stored, or why it cannot be one.
func CleanName(name string) (string, error) {
	if _, ok := ParseID(name); ok {
		return "", fault.New(fault.BadInput, "has the form of a UUID, so it would be taken for an ID; choose another name")
	}
	return cleanText(name)
}

// CleanTags returns tags as they are stored: trimmed, each once, and in the caller's order.
func CleanTags(tags []string) ([]string, error) {
	var p fault.Problems
	clean := []string{}
	for i, tag := range tags {
		tag, err := cleanText(tag)
		p.Merge(fault.Path("").Index(i), err)
		if !slices.Contains(clean, tag) {
			clean = append(clean, tag)
		}
	}
	return clean, p.Err()
}

func cleanText(text string) (string, error) {
	text = strings.TrimSpace(text)
	if n := utf8.RuneCountInString(text); n < 1 || n > maxNameLength {
		return "", fault.New(fault.BadInput, "has %d characters, but must have 1 to %d", n, maxNameLength)
	}
	if hasControl(text) {
		return "", fault.New(fault.BadInput, "is %q, but must not hold a control character", text)
	}
	if !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) }) {
		return "", fault.New(fault.BadInput, "is %q, but must have a character that can be seen", text)
	}
	return text, nil
}

// hasControl finds control characters, Unicode's line separators, and its overrides of the writing direction.
func hasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) || (unicode.Is(unicode.Bidi_Control, r) && r >= '\u202a')
	})
}
