package fault

import (
	"fmt"
	"slices"
	"strings"
)

// CheckAcknowledged refuses a change if it has a blocking warning that the caller has not listed.
func CheckAcknowledged(warnings []Warning, acknowledged []string) error {
	refusal := &Error{Code: Unacknowledged}
	var codes, messages []string
	for _, w := range warnings {
		if w.Blocking && !slices.Contains(acknowledged, w.Code) {
			refusal.Warnings, messages = append(refusal.Warnings, w), append(messages, w.Message)
			if !slices.Contains(codes, w.Code) {
				codes = append(codes, w.Code)
			}
		}
	}
	if len(codes) == 0 {
		return nil
	}
	refusal.Message = fmt.Sprintf("%s To go ahead all the same, put %s in acknowledgedWarnings.", strings.Join(messages, " "), List("and", codes))
	return refusal
}
