package deployments

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"infergate/internal/spec"
)

// describe puts changes into words, for an event that begins "Changed".
func describe(changes []spec.Change) string {
	const most = 8
	var parts []string
	for _, c := range changes[:min(most, len(changes))] {
		from, isRules := c.From.([]spec.Rule)
		switch {
		case isRules:
			parts = append(parts, c.Path+": "+describeRules(from, c.To.([]spec.Rule)))
		// Every VIEWER reads events, and these may hold passwords and the values of variables.
		case spec.Within(c.Path, "networkAccess.basicAuth"), spec.Within(c.Path, "components"):
			parts = append(parts, c.Path)
		default:
			parts = append(parts, fmt.Sprintf("%s from %s to %s", c.Path, describeValue(c.From), describeValue(c.To)))
		}
	}
	if len(changes) > most {
		parts = append(parts, fmt.Sprintf("%d more", len(changes)-most))
	}
	return strings.Join(parts, ", ")
}

func describeValue(value any) string {
	if value == nil {
		return "nothing"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return truncate(strings.TrimSpace(text.String()))
}

func truncate(text string) string {
	const most = 200
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

// describeRules says which rules went and came, or what changed in the one rule that did.
func describeRules(from, to []spec.Rule) string {
	without := func(rules, others []spec.Rule) []spec.Rule {
		rules = slices.Clone(rules)
		for _, other := range others {
			if i := slices.IndexFunc(rules, func(r spec.Rule) bool { return len(spec.Diff(r, other)) == 0 }); i >= 0 {
				rules = slices.Delete(rules, i, i+1)
			}
		}
		return rules
	}
	removed, added := without(from, to), without(to, from)
	if len(removed) == 1 && len(added) == 1 {
		return fmt.Sprintf("in the rule on %s, %s", truncate(removed[0].MetricName), describe(spec.Diff(removed[0], added[0])))
	}
	var parts []string
	for _, rule := range removed {
		parts = append(parts, "removed "+describeRule(rule))
	}
	for _, rule := range added {
		parts = append(parts, "added "+describeRule(rule))
	}
	return strings.Join(parts, "; ")
}

func describeRule(r spec.Rule) string {
	var thresholds []string
	for _, c := range spec.Diff(spec.Rule{}, spec.Rule{Target: r.Target, MinThreshold: r.MinThreshold, MaxThreshold: r.MaxThreshold}) {
		thresholds = append(thresholds, fmt.Sprint(c.Path, " ", c.To))
	}
	return fmt.Sprintf("the rule on %s (%s)", truncate(r.MetricName), strings.Join(thresholds, ", "))
}
