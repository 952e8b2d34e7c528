package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"infergate/internal/fault"
)

var applied = map[string]string{"NONE": "unchanged", "CREATE": "created", "UPDATE_IN_PLACE": "changed in place", "ROLL_OUT": "rolling out a new revision"}

func applyCommand() *cobra.Command {
	cmd := fromFiles("apply", "Make deployments, and all else that files describe, exactly as they say", apply, withWait, withExample(
		`  infergate apply -f chat.yaml
  infergate apply -R -f ops --prune --set ops`))
	cmd.Flags().BoolP("yes", "y", false, "prune without asking")
	return cmd
}

// unacknowledged returns the error that a plan's unacknowledged warnings would cause.
func unacknowledged(m manifest, plan gjson.Result) error {
	acknowledged, _ := m.input["acknowledgedWarnings"].([]any)
	var warnings []fault.Warning
	for _, w := range plan.Get("warnings").Array() {
		if w.Get("blocking").Bool() && !slices.Contains(acknowledged, any(w.Get("code").Str)) {
			warnings = append(warnings, fault.Warning{Code: w.Get("code").Str, Message: w.Get("message").Str})
		}
	}
	if warnings == nil {
		return nil
	}
	return m.locate(&fault.Error{Code: fault.Unacknowledged, Warnings: warnings})
}

// apply plans everything first, so that a mistake in the last document leaves the first unchanged too.
func apply(ctx context.Context, s *session, set documentSet) error {
	plans, err := s.plans(ctx, set.manifests, "")
	for i, m := range set.manifests {
		err = errors.Join(err, unacknowledged(m, plans[i]))
	}
	if err != nil {
		return err
	}
	stale, err := s.stale(ctx, set)
	if err == nil {
		err = s.confirmPrune(ctx, stale)
	}
	if err != nil {
		return err
	}
	results, err := s.applyEach(ctx, set.manifests, plans)
	if err := errors.Join(err, s.addToSet(ctx, set, results)); err != nil {
		return err
	}
	err = s.awaitEach(ctx, set.manifests, results)
	if s.wantsJSON() {
		s.printJSON(jsonList(results))
	}
	if err != nil && len(stale) > 0 {
		// What is to be pruned may still be serving the callers of what failed.
		return fmt.Errorf("%w\nNothing was pruned", err)
	}
	return errors.Join(err, s.prune(ctx, stale, results))
}

// applyEach returns each thing as it is after its apply. It stops at the first failure.
func (s *session) applyEach(ctx context.Context, manifests []manifest, plans []gjson.Result) (results []gjson.Result, _ error) {
	for i, m := range manifests {
		payload, err := s.send(ctx, m.kind.apply, m.kind.inputType, m.input, appliedFields(m.kind))
		if err != nil {
			return results, m.locate(err)
		}
		s.say("%s: %s%s", m.label(), applied[plans[i].Get("action").Str], inProject(m.project()))
		if payload.Get("secret").Str != "" {
			// A pipeline's log is no place for a secret.
			s.say("To verify its events, get a secret with `infergate webhook secret %s`.", shellQuote(m.name()))
		}
		results = append(results, payload.Get(m.kind.payload))
	}
	return results, nil
}

func appliedFields(k *kind) string {
	fields := k.payload + " { __typename id name }"
	switch {
	case k == deploymentKind:
		return k.payload + " {" + progressFields + "}" + warningFields
	case k.warns:
		return fields + warningFields
	case k == webhookKind:
		return fields + " secret"
	}
	return fields
}

// awaitEach follows the deployments among the results, and replaces each by how it ended.
func (s *session) awaitEach(ctx context.Context, manifests []manifest, results []gjson.Result) error {
	var failures []error
	for i, m := range manifests {
		if m.kind != deploymentKind {
			continue
		}
		now, err := s.await(ctx, results[i], checkRollout)
		results[i], failures = now, append(failures, err)
		if err == nil && !s.wantsJSON() {
			s.print("%s", summary(now))
		}
	}
	return errors.Join(failures...)
}
