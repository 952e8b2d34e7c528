package openai

// Prompt returns what the model will read, as the JSON that holds it, in the order of a chat template.
// Each turn of a conversation begins with the bytes of the turn before.
//
// The first opening bytes run to the end of the first user message, and so are the same in every turn.
// Opening is 0 if the request is not a conversation.
func (o Object) Prompt() (parts [4][]byte, opening int) {
	parts = [4][]byte{o.Raw("tools"), o.Raw("system"), o.Raw("instructions"), o.first("messages", "input", "prompt")}
	if end := firstUserMessage(parts[3]); end > 0 {
		opening = len(parts[0]) + len(parts[1]) + len(parts[2]) + end
	}
	return parts, opening
}

func (o Object) first(names ...string) []byte {
	for _, name := range names {
		if raw := o.Raw(name); raw != nil {
			return raw
		}
	}
	return nil
}

// firstUserMessage returns where that message ends in a field of a parsed object, or 0 if there is none.
func firstUserMessage(list []byte) (end int) {
	s := scanner{data: list, checked: true}
	s.list('[', ']', func() bool {
		user := false
		ok := s.object(func(m member) bool {
			user = user || string(list[m.key:m.keyEnd]) == `"role"` && string(list[m.value:m.end]) == `"user"`
			return true
		})
		if user {
			end = s.at
		}
		return ok && !user
	})
	return end
}
