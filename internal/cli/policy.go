package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

// policyFields have the shape of a DeploymentStrategyInput.
const policyFields = ` policy { type: strategy
	rollingUpdate { maxSurge { count percent } maxUnavailable { count percent } }
	blueGreen { autoPromote promoteDelaySeconds } canary { steps { trafficRatio holdSeconds } }
	guard { maxErrorRate maxLatencyRatio maxTokenTimeRatio minRequests }
	trial { source fileId requests timeoutSeconds maxErrorRate maxLatencyRatio minAgreement } } `

// policyFlags each set one field of a policy. The value none removes it.
var policyFlags = []struct {
	name, path, usage string
	parse             func(string) (any, error)
}{
	{"strategy", "type", "rolling, blue-green or canary", parseEnum},
	{"max-surge", "rollingUpdate.maxSurge", "`replicas` above the count, such as 1 or 25%", parseBudgetOfReplicas},
	{"max-unavailable", "rollingUpdate.maxUnavailable", "`replicas` below the count, such as 1 or 25%", parseBudgetOfReplicas},
	{"auto-promote", "blueGreen", "blue/green switches over by itself after this `time`, or none", parseAutoPromote},
	{"steps", "canary.steps", "a canary's `shares`, as in 10%:5m,50%; a step without a time waits for promote", parseSteps},
	{"guard-error-rate", "guard.maxErrorRate", "roll back above this `share` of live errors, or none", parseNumber},
	{"guard-latency-ratio", "guard.maxLatencyRatio", "roll back above this `ratio` of the time to the first token, or none", parseNumber},
	{"guard-token-time-ratio", "guard.maxTokenTimeRatio", "roll back above this `ratio` of the time for each further token, or none", parseNumber},
	{"guard-requests", "guard.minRequests", "live `requests` that the guard needs to judge", parseNumber},
	{"trial", "trial.source", "try each new revision on requests from this `source`: mirror, captures or none", parseEnum},
	{"trial-requests", "trial.requests", "`requests` to compare (default 50)", parseNumber},
	{"trial-timeout", "trial.timeoutSeconds", "the `time` in which to get them (default 10m)", parseSeconds},
	{"trial-error-rate", "trial.maxErrorRate", "the `share` that the new revision may fail (default 2%)", parseNumber},
	{"trial-latency-ratio", "trial.maxLatencyRatio", "how many `times` as slow it may be (default 2)", parseNumber},
	{"trial-agreement", "trial.minAgreement", "the `share` of answers that must agree (default 80%)", parseNumber},
}

func policyCommand() *cobra.Command {
	set := command("set NAME", "Change how a deployment rolls out; what is not named stays", cobra.ExactArgs(1), setPolicy, withNameCompletion, withExample(
		`  infergate policy set chat --trial mirror
  infergate policy set chat --trial-prompts questions.txt --trial-max-tokens 200
  infergate policy set chat --steps 10%:5m,50% --guard-error-rate 2%`))
	for _, flag := range policyFlags {
		set.Flags().String(flag.name, "", flag.usage)
	}
	set.Flags().String("trial-file", "", "try each new revision on this `file` of requests, in the form of a batch's input")
	set.Flags().String("trial-prompts", "", "try each new revision on this `file` with a chat prompt on each line")
	set.Flags().Int("trial-max-tokens", 0, "the most `tokens` in an answer to one of those prompts")
	set.MarkFlagsMutuallyExclusive("trial", "trial-file", "trial-prompts")
	return group("policy", "Show and change a deployment's strategy, guard and trial",
		command("get NAME", "Show how a deployment rolls out", cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) error {
			d, err := s.deployment(ctx, args[0], policyFields)
			if err != nil {
				return err
			}
			return s.printPolicy(d.Get("policy"))
		}, withNameCompletion), set)
}

func setPolicy(ctx context.Context, s *session, args []string) error {
	d, err := s.deployment(ctx, args[0], "name projectName version"+policyFields)
	if err != nil {
		return err
	}
	policy, _ := withoutNullFields(d.Get("policy")).Value().(object)
	if err := s.editPolicy(policy); err != nil {
		return err
	}
	if err := s.addTrialFile(ctx, d, policy); err != nil {
		return err
	}
	input := object{"id": d.Get("id").Str, "expectedVersion": d.Get("version").Int(), "defaultDeploymentStrategy": policy}
	payload, err := s.send(ctx, "updateDeployment", "UpdateDeploymentInput", input, warningFields+"deployment {"+policyFields+"}")
	if err != nil {
		return err
	}
	return s.printPolicy(payload.Get("deployment.policy"))
}

func (s *session) printPolicy(policy gjson.Result) error {
	if !s.wantsJSON() {
		policy = withoutNullFields(policy)
	}
	return s.printDocument(policy)
}

func (s *session) editPolicy(policy object) error {
	changed := s.cmd.Flags().Changed
	switch {
	case changed("strategy"):
	case changed("steps"):
		policy["type"] = "CANARY"
	case changed("auto-promote"):
		policy["type"] = "BLUE_GREEN"
	}
	for _, flag := range policyFlags {
		if !changed(flag.name) {
			continue
		}
		value, err := flag.parse(s.flag(flag.name))
		if s.flag(flag.name) == none {
			value = nil
		} else if err != nil {
			return fmt.Errorf("--%s is %q, but must be %w", flag.name, s.flag(flag.name), err)
		}
		keys := strings.Split(flag.path, ".")
		parent := child(policy, keys[:len(keys)-1]...)
		if delete(parent, keys[len(keys)-1]); value != nil {
			parent[keys[len(keys)-1]] = value
		}
	}
	// What the policy had for another strategy, source or limit goes with it. What a flag gave is for the server to refuse.
	guard := child(policy, "guard")
	for field, obsolete := range map[string]bool{
		"canary":    policy["type"] != "CANARY" && !changed("steps"),
		"blueGreen": policy["type"] != "BLUE_GREEN" && !changed("auto-promote"),
		"guard":     len(guard) == 0 || len(guard) == 1 && guard["minRequests"] != nil && !changed("guard-requests"),
		"trial":     s.flag("trial") == none,
	} {
		if obsolete {
			delete(policy, field)
		}
	}
	if trial, ok := policy["trial"].(object); ok && changed("trial") {
		delete(trial, "fileId")
	}
	return nil
}

func (s *session) addTrialFile(ctx context.Context, d gjson.Result, policy object) error {
	var p prompts
	p.maxTokens, _ = s.cmd.Flags().GetInt("trial-max-tokens")
	name := s.flag("trial-file")
	if s.flag("trial-prompts") != "" {
		name, p.model = s.flag("trial-prompts"), d.Get("name").Str
	} else if p.maxTokens != 0 {
		return errors.New("--trial-max-tokens is for --trial-prompts; a request has its own limit")
	}
	if name == "" {
		return nil
	}
	s.project = d.Get("projectName").Str
	id, _, err := s.uploadRequests(ctx, name, p)
	maps.Copy(child(policy, "trial"), object{"source": "FILE", "fileId": id})
	return err
}

func parseEnum(text string) (any, error) {
	return strings.ToUpper(strings.NewReplacer("-", "_", "/", "_").Replace(text)), nil
}

// parseNumber takes a percentage as a fraction.
func parseNumber(text string) (any, error) {
	if digits, isPercent := strings.CutSuffix(text, "%"); isPercent {
		text = digits + "e-2"
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n-n != 0 { // JSON has no infinity
		return nil, errors.New("a number, such as 2, 0.05 or 5%")
	}
	return n, nil
}

func parseSeconds(text string) (any, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		return nil, errors.New("a time, such as 90s or 5m")
	}
	return int((d + time.Second - 1) / time.Second), nil
}

func parseBudgetOfReplicas(text string) (any, error) {
	n, err := parseNumber(text)
	if strings.HasSuffix(text, "%") {
		return object{"percent": n}, err
	}
	return object{"count": n}, err
}

func parseAutoPromote(text string) (any, error) {
	delay, err := parseSeconds(text)
	return object{"autoPromote": true, "promoteDelaySeconds": delay}, err
}

func parseSteps(text string) (any, error) {
	var steps []object
	for word := range strings.SplitSeq(text, ",") {
		share, hold, holds := strings.Cut(strings.TrimSpace(word), ":")
		ratio, err := parseNumber(share)
		step := object{"trafficRatio": ratio}
		if holds && err == nil {
			step["holdSeconds"], err = parseSeconds(hold)
		}
		if err != nil {
			return nil, errors.New("shares with an optional time each, such as 10%:5m,50%")
		}
		steps = append(steps, step)
	}
	return steps, nil
}
