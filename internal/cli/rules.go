package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

const ruleFields = ` id metricSource metricName minThreshold maxThreshold target stepSize timeWindow minReplicas maxReplicas prefill currentValue statusMessage `

// ruleFlags each set one field of a rule. The value none removes it.
var ruleFlags = []struct {
	name, field, usage string
	parse              func(string) (any, error)
}{
	{"source", "metricSource", "the `source` of the metric: gateway, inference-framework, kernel or prometheus", parseEnum},
	{"target", "target", "keep the metric at this `value` for each replica", parseNumber},
	{"below", "minThreshold", "remove replicas below this `value`", parseNumber},
	{"above", "maxThreshold", "add replicas above this `value`", parseNumber},
	{"step", "stepSize", "`replicas` to add or remove at a time (default 1)", parseNumber},
	{"window", "timeWindow", "the `time` over which the metric is averaged (default 1m)", parseSeconds},
	{"min-replicas", "minReplicas", "the rule's lower `bound`", parseNumber},
	{"max-replicas", "maxReplicas", "the rule's upper `bound`", parseNumber},
}

var ruleColumns = []column{
	field("RULE", "metricName"), field("SOURCE", "metricSource"), field("MIN", "minThreshold"), field("MAX", "maxThreshold"), field("TARGET", "target"),
	field("NOW", "currentValue"), field("MESSAGE", "statusMessage"),
}

func ruleCommand() *cobra.Command {
	add := command("add NAME METRIC", "Scale a deployment by a metric", cobra.ExactArgs(2), addRule, withNameCompletion, withRuleFlags,
		withExample("  infergate rule add chat waiting --source inference-framework --target 4 --max-replicas 8"))
	add.Flags().Bool("prefill", false, "scale the prefill replicas")
	_ = add.MarkFlagRequired("source")
	return group("rule", "Manage a deployment's autoscaling rules",
		add,
		command("list NAME", "List a deployment's rules, with their metrics' values", cobra.ExactArgs(1), listRules, withNameCompletion),
		command("update ID", "Change a rule; what is not named stays", cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) error {
			return s.sendRule(ctx, "updateAutoScalingRule", "UpdateAutoScalingRuleInput", object{"id": args[0]})
		}, withRuleFlags),
		command("delete ID", "Delete a rule", cobra.ExactArgs(1), deleteByName("deleteAutoScalingRule")),
	)
}

func withRuleFlags(s *session) {
	for _, flag := range ruleFlags {
		s.cmd.Flags().String(flag.name, "", flag.usage)
	}
}

func addRule(ctx context.Context, s *session, args []string) error {
	id, err := s.deploymentID(ctx, args[0])
	if err != nil {
		return err
	}
	prefill, _ := s.cmd.Flags().GetBool("prefill")
	return s.sendRule(ctx, "createAutoScalingRule", "CreateAutoScalingRuleInput", object{"deploymentId": id, "metricName": args[1], "prefill": prefill})
}

func (s *session) sendRule(ctx context.Context, mutation, inputType string, input object) (err error) {
	for _, flag := range ruleFlags {
		switch text := s.flag(flag.name); {
		case text == none:
			input[flag.field] = nil
		case s.cmd.Flags().Changed(flag.name):
			if input[flag.field], err = flag.parse(text); err != nil {
				return fmt.Errorf("--%s is %q, but must be %w", flag.name, text, err)
			}
		}
	}
	payload, err := s.send(ctx, mutation, inputType, input, `rule {`+ruleFields+`}`+warningFields)
	if rule := payload.Get("rule"); err == nil {
		s.printResult(rule, "The rule %s scales by %s.", rule.Get("id"), rule.Get("metricName"))
	}
	return err
}

func listRules(ctx context.Context, s *session, args []string) error {
	d, err := s.deployment(ctx, args[0], `autoScalingRules(first: 100) { nodes {`+ruleFields+`} }`)
	if err == nil {
		s.printRows(d.Get("autoScalingRules.nodes").Array(), "The deployment has no rules.", append([]column{field("ID", "id")}, ruleColumns...)...)
	}
	return err
}
