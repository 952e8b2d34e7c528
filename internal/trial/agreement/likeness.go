package agreement

import (
	"math"
	"slices"
	"strings"
)

const (
	// gramLength is in characters, so that scripts without spaces need no rule of their own.
	gramLength = 4
	// comparedRunes bounds the work on a long text. Sampled texts have long parted by then.
	comparedRunes = 4000
	// A text repeats itself if, of the grams of its last repeatWindow characters, less than distinctShare are distinct.
	repeatWindow, distinctShare = 400, 0.25
	// rankedDocuments is how many of a rerank's best are compared.
	rankedDocuments = 20
)

// grams counts each run of gramLength characters. A shorter text is one.
func grams(text []rune) (counts map[string]int, total int) {
	counts, total = map[string]int{}, max(1, len(text)-gramLength+1)
	for i := range total {
		counts[string(text[i:min(len(text), i+gramLength)])]++
	}
	return counts, total
}

// textLikeness is the Dice coefficient of the grams of two answers, arguments of tools included: 1 if they are the same, and 0 if they share none.
func textLikeness(a, b Answer) float64 {
	gramsOf := func(answer Answer) (map[string]int, int) {
		text := []rune(strings.Join(strings.Fields(strings.ToLower(Answer{Text: answer.Text, Calls: answer.Calls}.String())), " "))
		return grams(text[:min(len(text), comparedRunes)])
	}
	ours, ourTotal := gramsOf(a)
	theirs, theirTotal := gramsOf(b)
	shared := 0
	for gram, n := range ours {
		shared += min(n, theirs[gram])
	}
	return 2 * float64(shared) / float64(ourTotal+theirTotal)
}

func repeats(text string) bool {
	runes := []rune(text)
	counts, total := grams(runes[max(0, len(runes)-repeatWindow):])
	return float64(len(counts)) < distinctShare*float64(total)
}

// leastCosine is that of the input whose embeddings differ most.
func leastCosine(a, b Answer) float64 {
	if !slices.EqualFunc(a.Vectors, b.Vectors, func(x, y []float32) bool { return len(x) == len(y) }) {
		return 0
	}
	least := 1.0
	for i, x := range a.Vectors {
		var dot, xx, yy float64
		for j, y := range b.Vectors[i] {
			dot, xx, yy = dot+float64(x[j]*y), xx+float64(x[j]*x[j]), yy+float64(y*y)
		}
		cosine := dot / math.Sqrt(xx*yy)
		if math.IsNaN(cosine) { // a vector of zeros, or of what is not a number
			return 0
		}
		least = min(least, cosine)
	}
	return least
}

// orderLikeness is the share of the pairs of a's best documents that b has in the same order.
func orderLikeness(a, b Answer) float64 {
	best := a.Order[:min(len(a.Order), rankedDocuments)]
	if len(best) < 2 {
		return boolean(slices.Equal(best, b.Order[:min(len(b.Order), 1)]))
	}
	var kept, pairs float64
	for i, better := range best {
		for _, worse := range best[i+1:] {
			first, second := slices.Index(b.Order, better), slices.Index(b.Order, worse)
			kept, pairs = kept+boolean(first >= 0 && (second < 0 || first < second)), pairs+1
		}
	}
	return kept / pairs
}

func boolean(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
