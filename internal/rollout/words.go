package rollout

import (
	"fmt"
	"strings"
	"unicode"
)

// sentences joins those that are not empty. A platform's problem may be a clause, which then follows a
// colon, and may end in a program's output, to which nothing is added on the same line.
func sentences(all ...string) string {
	var text string
	for _, s := range all {
		switch {
		case text == "" || s == "":
			text += s
		case strings.Contains(text, "\n"):
			text += "\n" + s
		case unicode.IsLower(rune(s[0])):
			text = strings.TrimSuffix(text, ".") + ": " + s
		default:
			text = strings.TrimSuffix(text, ".") + ". " + s
		}
	}
	return text
}

// leadWith moves a sentence to the start of a text, if the text has it.
func leadWith(sentence, text string) string {
	before, after, found := strings.Cut(text, sentence+" ")
	if sentence == "" || !found {
		return text
	}
	return sentence + " " + before + after
}

// plural writes a count and its noun.
func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func noun(prefill bool) string {
	if prefill {
		return "prefill replica"
	}
	return "replica"
}
