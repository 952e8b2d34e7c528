package fault

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// DidYouMean returns the end of a message that names the known word nearest to a mistyped one, or ""
// if none is near.
func DidYouMean(word string, known []string) string {
	if len(word) > 128 {
		return ""
	}
	nearest, least := "", min(len(word)/3+2, 5)
	for _, candidate := range known {
		if max(len(candidate)-len(word), len(word)-len(candidate)) >= least {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < least {
			nearest, least = candidate, d
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}

// List writes names for a message, as in `"a", "b" or "c"`.
func List[S ~string](conjunction string, names []S) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	if len(quoted) < 2 {
		return strings.Join(quoted, "")
	}
	return strings.Join(quoted[:len(quoted)-1], ", ") + " " + conjunction + " " + quoted[len(quoted)-1]
}
