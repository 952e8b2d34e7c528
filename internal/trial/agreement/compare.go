package agreement

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// lengthFactor is how many times as long or short an answer may be, and lengthSlack by how many characters besides.
	lengthFactor, lengthSlack = 3, 40
	// textShare is how much of the current revision's likeness to itself the new one's text has to reach.
	textShare = 0.5
	// cosineSlack and orderSlack are how far below that likeness embeddings and the order of a rerank may be.
	cosineSlack, orderSlack = 0.02, 0.1
)

// Pair is one revision's two answers to the same request. How they differ shows what sampling alone does.
type Pair [2]Answer

// Difference is how two revisions' answers disagree. The zero value means that they agree.
type Difference struct {
	// Respect is one of a few fixed names, such as "the finish reason". Reason may quote the answers.
	Respect, Reason string
	// Severity orders differences, from 0 up.
	Severity float64
	// Shown is the place in the new revision's Pair of an answer that differs.
	Shown int
}

// A check returns why the new revision's answers differ in its respect, or "".
type check struct {
	respect string
	differs func(current, candidate Pair) string
	// eachAnswer is true if one answer that differs is enough, as when a parser fails only in streams.
	eachAnswer bool
}

// checks has the gravest first.
var checks = []check{
	{"the tools called", differ("It calls %s, where the current revision calls %s.", toolNames), true},
	{"valid JSON", loses("Its JSON is not valid, where the current revision's is.", hasValidJSON), true},
	{"repetition", loses("It repeats itself, and the current revision does not.", func(a Answer) bool { return !repeats(a.Text) }), false},
	{"the embedding", unlike("The cosine of their embeddings", leastCosine, func(own float64) float64 { return own - cosineSlack }), false},
	{"the order", unlike("The likeness of their order", orderLikeness, func(own float64) float64 { return own - orderSlack }), false},
	{"the text", unlike("The likeness of their text", textLikeness, func(own float64) float64 { return own * textShare }), false},
	{"the length", differInLength, false},
	{"the finish reason", differ("It ends with %q, where the current revision ends with %q.", func(a Answer) string { return a.Finish }), false},
}

// Compare returns how the new revision's answers differ, and the chance that sampling alone would have made them.
//
// That chance comes from dealing the four answers into other pairs. If the revisions are alike, it makes no
// difference which two were the current one's. If they are not, a mixed pair is too unlike itself to object to anything.
func Compare(current, candidate Pair) (_ Difference, chance float64) {
	for i := range 2 {
		for j := range 2 {
			if differenceOf(Pair{current[i], candidate[j]}, Pair{current[1-i], candidate[1-j]}).Respect != "" {
				chance += 0.25
			}
		}
	}
	return differenceOf(current, candidate), chance
}

func differenceOf(current, candidate Pair) Difference {
	for rank, c := range checks {
		tried := []Pair{candidate}
		if c.eachAnswer {
			tried = []Pair{{candidate[0], candidate[0]}, {candidate[1], candidate[1]}}
		}
		for i, answers := range tried {
			if reason := c.differs(current, answers); reason != "" {
				return Difference{c.respect, reason, float64(len(checks)-rank) - textLikeness(current[0], candidate[i]), i}
			}
		}
	}
	return Difference{}
}

// differ objects if the current revision has the same value twice, and the new one has it neither time.
func differ(format string, value func(Answer) string) func(current, candidate Pair) string {
	return func(current, candidate Pair) string {
		if want := value(current[0]); want == value(current[1]) && want != value(candidate[0]) && want != value(candidate[1]) {
			return fmt.Sprintf(format, value(candidate[0]), want)
		}
		return ""
	}
}

// loses objects if both of the current revision's answers have a quality, and neither of the new one's.
func loses(reason string, has func(Answer) bool) func(current, candidate Pair) string {
	return func(current, candidate Pair) string {
		if has(current[0]) && has(current[1]) && !has(candidate[0]) && !has(candidate[1]) {
			return reason
		}
		return ""
	}
}

// unlike objects if even the two most alike answers of the two revisions are below a bound, which follows from how alike the current one's are.
func unlike(what string, likeness func(a, b Answer) float64, bound func(own float64) float64) func(current, candidate Pair) string {
	return func(current, candidate Pair) string {
		own := likeness(current[0], current[1])
		best := max(likeness(current[0], candidate[0]), likeness(current[0], candidate[1]), likeness(current[1], candidate[0]), likeness(current[1], candidate[1]))
		if best < bound(own) {
			return fmt.Sprintf("%s is %.2f, where that of the current revision's two answers is %.2f.", what, best, own)
		}
		return ""
	}
}

func differInLength(current, candidate Pair) string {
	lengths := func(p Pair) (shorter, longer int) {
		a, b := utf8.RuneCountInString(p[0].Text), utf8.RuneCountInString(p[1].Text)
		return min(a, b), max(a, b)
	}
	ownShorter, ownLonger := lengths(current)
	shorter, longer := lengths(candidate)
	if shorter > lengthFactor*ownLonger+lengthSlack || ownShorter > lengthFactor*longer+lengthSlack {
		return fmt.Sprintf("It has %d to %d characters, where the current revision has %d to %d.", shorter, longer, ownShorter, ownLonger)
	}
	return ""
}

// toolNames leaves out how often each is called, and in which order.
func toolNames(a Answer) string {
	if len(a.Calls) == 0 {
		return "no tool"
	}
	var names []string
	for _, call := range a.Calls {
		names = append(names, call.Name)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// hasValidJSON is about the arguments of an answer that calls tools, and otherwise about its text, as an object or a list.
func hasValidJSON(a Answer) bool {
	if len(a.Calls) > 0 {
		return !slices.ContainsFunc(a.Calls, func(c Call) bool { return c.Arguments != "" && !json.Valid([]byte(c.Arguments)) })
	}
	return strings.IndexAny(a.Text, "{[") == 0 && json.Valid([]byte(a.Text))
}
