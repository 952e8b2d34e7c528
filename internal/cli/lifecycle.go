package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
)

// lifecycleCommand returns a command whose mutation takes nothing but a deployment.
func lifecycleCommand(use, short, mutation string, check outcomeCheck) *cobra.Command {
	return command(use+" NAME", short, cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) error {
		id, err := s.deploymentID(ctx, args[0])
		if err != nil {
			return err
		}
		payload, err := s.mutate(ctx, mutation, "DeploymentIdInput", object{"id": id})
		if err != nil {
			return err
		}
		return s.follow(ctx, payload.Get("deployment"), check)
	}, withNameCompletion, withWait)
}

func stopCommand() *cobra.Command {
	return lifecycleCommand("stop", "Drain and stop all of a deployment's replicas", "stopDeployment", checkHealth)
}

func startCommand() *cobra.Command {
	return lifecycleCommand("start", "Start a stopped deployment with the counts that it had", "activateDeployment", checkRollout)
}

func restartCommand() *cobra.Command {
	return lifecycleCommand("restart", "Replace every replica, without losing a request", "restartDeployment", checkRollout)
}

func deleteCommand() *cobra.Command {
	return lifecycleCommand("delete", "Drain and remove a deployment", "deleteDeployment", checkHealth)
}

func scaleCommand() *cobra.Command {
	var prefill int
	cmd := command("scale NAME REPLICAS", "Set the number of replicas", cobra.ExactArgs(2), func(ctx context.Context, s *session, args []string) error {
		replicas, err := strconv.Atoi(args[1])
		if err != nil {
			return fmt.Errorf("the number of replicas is %q, but must be a whole number", args[1])
		}
		id, err := s.deploymentID(ctx, args[0])
		if err != nil {
			return err
		}
		input := object{"id": id, "replicas": replicas}
		if s.cmd.Flags().Changed("prefill") {
			input["prefillReplicas"] = prefill
		}
		return s.change(ctx, "scaleDeployment", "ScaleDeploymentInput", input)
	}, withNameCompletion, withWait)
	cmd.Flags().IntVar(&prefill, "prefill", 0, "`number` of prefill replicas")
	return cmd
}

func rolloutCommand() *cobra.Command {
	return group("rollout", "Follow, steer and undo rollouts",
		command("status NAME", "Wait for the rollout under way; fail if it, or else the last one, failed", cobra.ExactArgs(1), rolloutStatus, withNameCompletion, withWait),
		command("history NAME", "List a deployment's revisions", cobra.ExactArgs(1), rolloutHistory, withNameCompletion),
		command("compare NAME", "Show both revisions' figures in the latest rollout, and the answers that differed in its trial", cobra.ExactArgs(1), rolloutCompare, withNameCompletion),
		promoteCommand(),
		lifecycleCommand("abort", "Return to the current revision", "abortRollout", checkHealth),
		undoCommand(),
	)
}

func promoteCommand() *cobra.Command {
	var step int
	cmd := command("promote NAME", "Move a waiting rollout on by one step, or past its trial", cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) error {
		id, err := s.deploymentID(ctx, args[0])
		if err != nil {
			return err
		}
		variables := object{"id": id}
		if s.cmd.Flags().Changed("step") {
			variables["step"] = step
		}
		payload, err := s.call(ctx, `mutation($id: ID!, $step: Int) { promoteRollout(input: {id: $id}, expectedStep: $step)`+changeFields+`}`, variables)
		if err != nil {
			return err
		}
		return s.follow(ctx, payload.Get("deployment"), checkRollout)
	}, withNameCompletion, withWait)
	cmd.Flags().IntVar(&step, "step", 0, "fail unless it waits at the step with this `number`, which is 0 for its trial")
	return cmd
}

func rolloutStatus(ctx context.Context, s *session, args []string) error {
	deployment, err := s.deployment(ctx, args[0], progressFields)
	if err != nil {
		return err
	}
	return s.follow(ctx, deployment, func(before, now gjson.Result) error {
		if rolloutFailed(now) {
			return rolloutError(now)
		}
		return checkHealth(before, now)
	})
}

// history returns a deployment and its revisions, newest first.
func (s *session) history(ctx context.Context, name string) (gjson.Result, []gjson.Result, error) {
	deployment, err := s.deployment(ctx, name, progressFields+" rollout { from { id } to { id } }")
	if err != nil {
		return deployment, nil, err
	}
	revisions, err := s.list(ctx, `query($id: ID!, $after: String) {
		revisions(filter: {deploymentId: $id}, orderBy: {field: REVISION_NUMBER}, first: 200, after: $after) {
			nodes { id revisionNumber standing name model modelVersion runtimeVariant { name } image { reference } createdBy createdAt }`+pageInfo+`
		}
	}`, object{"id": deployment.Get("id").Str})
	return deployment, revisions, err
}

func rolloutHistory(ctx context.Context, s *session, args []string) error {
	_, revisions, err := s.history(ctx, args[0])
	if err != nil {
		return err
	}
	state := column{"STATE", func(revision gjson.Result) string {
		return strings.ReplaceAll(strings.ToLower(revision.Get("standing").Str), "_", " ")
	}}
	s.printRows(revisions, "The deployment has no revision.", field("REVISION", "revisionNumber"), state,
		field("MODEL", "model"), field("ENGINE", "runtimeVariant.name"), field("BY", "createdBy"), age("AGE", "createdAt"))
	return nil
}

func undoCommand() *cobra.Command {
	var to string
	cmd := command("undo NAME", "Return to the revision that ran before the current one, with no trial and no step to wait at", cobra.ExactArgs(1), func(ctx context.Context, s *session, args []string) error {
		deployment, revisions, err := s.history(ctx, args[0])
		if err != nil {
			return err
		}
		if to == "" {
			if to, err = previousRevision(deployment, revisions); err != nil {
				return err
			}
		}
		return s.change(ctx, "activateRevision", "ActivateRevisionInput", object{"deploymentId": deployment.Get("id").Str, "revisionId": to, "undo": true})
	}, withNameCompletion, withWait)
	cmd.Flags().StringVar(&to, "to", "", "`number` of the revision to return to")
	return cmd
}

// previousRevision takes the revision that the last rollout started from, if there is one, since the revision with the next lower number
// may never have run.
func previousRevision(deployment gjson.Result, revisions []gjson.Result) (string, error) {
	current, from := deployment.Get("currentRevision"), deployment.Get("rollout.from.id").Str
	if latest := deployment.Get("latestRevision.id").Str; current.IsObject() && latest != current.Get("id").Str {
		return current.Get("id").Str, nil
	}
	if from != "" && from != current.Get("id").Str {
		return from, nil
	}
	for _, revision := range revisions {
		if revision.Get("revisionNumber").Int() < current.Get("revisionNumber").Int() {
			return revision.Get("id").Str, nil
		}
	}
	return "", errors.New("there is no earlier revision to return to")
}
