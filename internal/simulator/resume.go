package simulator

import (
	"net/http"
	"strings"
)

// cutAnswer splits a prompt that ends with the beginning of the simulator's own answer. It returns what comes
// before that, and how many tokens of the answer there are.
func cutAnswer(prompt string) (before string, tokens int) {
	before = prompt
	for last := range sentence {
		rest := prompt
		for n, i := 1, last; strings.HasSuffix(rest, sentence[i]); n, i = n+1, (i+len(sentence)-1)%len(sentence) {
			if rest = strings.TrimSuffix(rest, sentence[i]); i == 0 {
				before, tokens = rest, n
			}
		}
	}
	return before, tokens
}

// promptAndAnswer returns the prompt, and how many tokens of an answer the request asks to go on from.
func (r *request) promptAndAnswer() (prompt string, tokens int) {
	if !r.ContinueFinalMessage && len(r.Prompt) != 1 {
		return r.prompt(), 0
	}
	prompt, tokens = cutAnswer(r.prompt())
	if r.ContinueFinalMessage {
		prompt = strings.TrimSuffix(prompt, "\n") // it parts the messages
	}
	return prompt, tokens
}

// tokenize counts tokens as an answer's usage does. Their IDs mean nothing.
func (s *Simulator) tokenize(w http.ResponseWriter, r *http.Request) error {
	req, err := readRequest(r)
	if err != nil {
		return err
	}
	before, tokens := cutAnswer(req.prompt())
	tokens += countTokens(before)
	return reply(w, object{"count": tokens, "tokens": make([]int, tokens)})
}
