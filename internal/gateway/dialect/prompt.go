package dialect

import (
	"bytes"

	"infergate/internal/rawjson"
)

// Prompt returns what the model will read, as the JSON that holds it, in the order of a chat template.
// Each turn of a conversation begins with the bytes of the turn before.
//
// The first opening bytes run to the end of the first user message, and so are the same in every turn.
// Opening is 0 if the request is not a conversation.
func Prompt(body rawjson.Object) (parts [6][]byte, opening int) {
	messages := body.First("messages", "input", "prompt")
	parts[0], parts[3] = body.Raw("tools"), body.Raw("instructions")
	parts[1], parts[2] = cutBillingLine(body.Raw("system"))
	parts[4], parts[5] = cutBillingLine(messages)
	for end, message := range rawjson.Objects(messages) {
		if string(message.Raw("role")) == `"user"` {
			for _, part := range parts {
				opening += len(part)
			}
			return parts, max(0, opening-len(messages[end:]))
		}
	}
	return parts, 0
}

// Claude Code begins its system prompt with this line, which is new in each request. Engines drop it.
const (
	billingLine = `"x-anthropic-billing-header`
	// billingLineWithin is how far into a field the line may begin, after a role or a type.
	billingLineWithin = 256
)

// cutBillingLine returns the JSON before and after that line, or all of it and nil.
func cutBillingLine(field []byte) (before, after []byte) {
	start := bytes.Index(field[:min(len(field), billingLineWithin)], []byte(billingLine))
	if start < 0 {
		return field, nil
	}
	// The line ends at an escaped line break, or with its string.
	end := start + 1 + max(0, bytes.IndexAny(field[start+1:], `\"`))
	return field[:start], field[end:]
}
